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
      # The defaults are ten minutes and one.
      drain: {stallTimeoutSeconds: 10, soakSeconds: 2}
