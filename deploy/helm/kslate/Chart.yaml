apiVersion: v2
name: kslate
description: A gateway that keeps shared records for fleets of AI agents
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.29.0-0"
