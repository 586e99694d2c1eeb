apiVersion: v2
name: library
description: The templates that the charts of Pavane's services share
type: library
version: 0.1.0
