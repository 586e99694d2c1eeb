apiVersion: v2
name: data-plane
description: What a cluster needs to be one of Pavane's data planes, beside a Gateway API controller
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.32.0-0"
