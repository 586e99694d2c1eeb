endpoints:
  - { name: api, type: REST, port: 8080 }
