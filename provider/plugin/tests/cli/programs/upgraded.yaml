name: eksnodes-yaml
runtime: yaml
config:
  clusterName:
    type: string
  nodeRoleArn:
    type: string
resources:
  plain:
    type: eksnodes:ManagedNodeGroup
    properties:
      clusterName: ${clusterName}
      nodeRoleArn: ${nodeRoleArn}
      labels: {team: shop}
    options:
      version: 0.1.0
  tuned:
    type: eksnodes:ManagedNodeGroup
    properties:
      clusterName: legacy
      nodeRoleArn: ${nodeRoleArn}
      operatingSystem: AL2
      diskSize: 50
      tags: {team: shop}
      hooks:
        - {name: tune, script: sysctl -w vm.max_map_count=262144, before: [kubelet.service]}
    options:
      version: 0.1.0
  nodes:
    type: eksnodes:NodeGroupSet
    properties:
      clusterName: ${clusterName}
      defaults:
        nodeRoleArn: ${nodeRoleArn}
        labels: {team: shop}
        maxPods: 20
      groups:
        canary: {}
        data: {zones: [us-west-2a, us-west-2b]}
      rollout: {first: [canary], maxConcurrent: 1}
    options:
      version: 0.1.0
