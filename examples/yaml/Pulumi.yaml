name: eksnodes-yaml
description: An EKS managed node group, in YAML
runtime: yaml

config:
  clusterName:
    type: string
  nodeRoleArn:
    type: string
  diskSize:
    type: integer
    default: 50

resources:
  workers:
    type: eksnodes:ManagedNodeGroup
    properties:
      clusterName: ${clusterName}
      nodeRoleArn: ${nodeRoleArn}
      # In order of priority: EKS falls back to the next type when one is short of capacity.
      instanceTypes: [m6i.large, m5.large]
      scalingConfig: {minSize: 1, maxSize: 4, desiredSize: 2}
      labels: {workload: general}
      # This gives the group a launch template, so a new disk size rolls the nodes
      # instead of replacing the group.
      launchTemplatePolicy: Always
      diskSize: ${diskSize}

outputs:
  nodeGroupName: ${workers.nodeGroupName}
  launchTemplateVersion: ${workers.launchTemplateVersion}
