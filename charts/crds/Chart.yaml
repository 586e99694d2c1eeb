apiVersion: v2
name: crds
description: Pavane's CustomResourceDefinitions, which are kept when the release is uninstalled
version: 0.1.0
appVersion: 0.1.0
