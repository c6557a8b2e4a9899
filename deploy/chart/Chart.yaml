apiVersion: v2
name: secretbus
description: A durable, value-free log of Kubernetes Secret changes, with restart and cleanup consumers
type: application
version: 0.1.0
keywords: [secrets, nats, jetstream, restart, cleanup]
