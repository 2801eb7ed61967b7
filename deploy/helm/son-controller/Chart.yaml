apiVersion: v2
name: son-controller
description: A self-organising-network controller for LTE and 5G
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.25.0-0"
