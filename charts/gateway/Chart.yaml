apiVersion: v2
name: gateway
description: Traefik, for a cluster that has no gateway. It needs the CRDs of Gateway API and of Traefik
version: 0.1.0
appVersion: v3.7.1
