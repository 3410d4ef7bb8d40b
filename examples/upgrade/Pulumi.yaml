name: eksnodes-upgrade
description: A fleet of EKS managed node groups that takes each Kubernetes upgrade in stages
runtime: yaml

config:
  clusterName:
    type: string
  nodeRoleArn:
    type: string
  diskSize:
    type: integer
    default: 50

# Not in the config, from which Pulumi YAML would pass 1.30 on as the number 1.3.
variables:
  canaryVersion: "1.33"
  fleetVersion: "1.33"

resources:
  nodes:
    type: eksnodes:NodeGroupSet
    properties:
      clusterName: ${clusterName}
      defaults:
        nodeRoleArn: ${nodeRoleArn}
        version: ${fleetVersion}
        instanceTypes: [m6i.large]
        diskSize: ${diskSize}
        # With a template from the start, a later change to the machines is a roll too.
        launchTemplatePolicy: Always
        # An edit that would replace a group fails in the preview.
        maxDisruption: Roll
        scalingConfig: {minSize: 1, maxSize: 3}
      groups:
        # With a version of its own, it can run ahead of the fleet for as long as you like.
        canary:
          version: ${canaryVersion}
          labels: {track: canary}
          scalingConfig: {maxSize: 1}
        data:
          instanceTypes: [r5.large]
          zones: [us-west-2a, us-west-2b, us-west-2c]
        web:
          scalingConfig: {maxSize: 10}
      rollout:
        # Whatever the change, no other group is disturbed unless this one has come through it.
        first: [canary]
        # Each zone counts as a group, so data never has two zones rolling.
        maxConcurrent: 1

outputs:
  canaryVersion: ${nodes.nodeGroups["canary"].version}
  webVersion: ${nodes.nodeGroups["web"].version}
