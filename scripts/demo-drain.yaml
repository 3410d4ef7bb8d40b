name: eksnodes-drain
description: The program of `make demo-drain`
runtime: yaml

config:
  release:
    type: string

variables:
  parts:
    fn::split: [., "${release}"]

resources:
  workers:
    type: eksnodes:ManagedNodeGroup
    properties:
      clusterName: demo
      nodeRoleArn: arn:aws:iam::123456789012:role/demo-node
      version: ${parts[0]}.${parts[1]}
      releaseVersion: ${release}
      rollStrategy: BlueGreen
      # The defaults are ten minutes and one.
      drain: {stallTimeoutSeconds: 10, soakSeconds: 2}
