name: eksnodes-drain
description: The program of `make demo-drain`
runtime: yaml

config:
  version:
    type: string
  release:
    type: string

resources:
  workers:
    type: eksnodes:ManagedNodeGroup
    properties:
      clusterName: demo
      nodeRoleArn: arn:aws:iam::123456789012:role/demo-node
      version: ${version}
      releaseVersion: ${release}
      rollStrategy: BlueGreen
      # The defaults are ten minutes and one.
      drain: {stallTimeoutSeconds: 10, soakSeconds: 2}
