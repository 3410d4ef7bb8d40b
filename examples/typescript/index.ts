import * as eksnodes from "@eksnodes/pulumi";
import * as pulumi from "@pulumi/pulumi";

const config = new pulumi.Config();

const workers = new eksnodes.ManagedNodeGroup("workers", {
  clusterName: config.require("clusterName"),
  nodeRoleArn: config.require("nodeRoleArn"),
  // In order of priority: EKS falls back to the next type when one is short of capacity.
  instanceTypes: ["m6i.large", "m5.large"],
  scalingConfig: { minSize: 1, maxSize: 4, desiredSize: 2 },
  labels: { workload: "general" },
  // This gives the group a launch template, so a new disk size rolls the nodes
  // instead of replacing the group.
  launchTemplatePolicy: "Always",
  diskSize: config.getNumber("diskSize") ?? 50,
});

export const nodeGroupName = workers.nodeGroupName;
export const launchTemplateVersion = workers.launchTemplateVersion;
