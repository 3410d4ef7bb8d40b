name: eksnodes-drain
description: The program of `make demo-drain`
runtime: yaml

config:
  capacityType:
    type: string
    default: ON_DEMAND

resources:
  workers:
    type: eksnodes:ManagedNodeGroup
    properties:
      clusterName: demo
      nodeRoleArn: arn:aws:iam::123456789012:role/demo-node
      capacityType: ${capacityType}
      # The default is ten minutes.
      drain: {mode: Required, stallTimeoutSeconds: 10}
