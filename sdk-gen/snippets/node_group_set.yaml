config:
  clusterName: {type: string}
  nodeRoleArn: {type: string}
resources:
  nodes:
    type: eksnodes:NodeGroupSet
    properties:
      clusterName: ${clusterName}
      defaults:
        nodeRoleArn: ${nodeRoleArn}
        instanceTypes: [m6i.large]
      groups:
        system:
          labels: {workload: system}
        batch:
          capacityType: SPOT
          zones: [us-west-2a, us-west-2b]
