// A group that pulumi-eks made, imported with its arguments, and a look at one that eksctl made.
import * as eksnodes from "@eksnodes/pulumi";
import * as pulumi from "@pulumi/pulumi";

const config = new pulumi.Config();

new eksnodes.ManagedNodeGroup(
  "workers",
  {
    clusterName: config.require("clusterName"),
    nodeRoleArn: config.require("nodeRoleArn"),
    instanceTypes: ["m5.large"],
    labels: { team: "red" },
    taints: [{ key: "dedicated", value: "batch", effect: "NO_SCHEDULE" }],
    diskSize: config.getNumber("diskSize") ?? 60,
    kubeletExtraArgs: "--max-pods=50",
  },
  { import: "demo:pulumi-al2023" },
);

export const otherDiskSize = eksnodes.ManagedNodeGroup.get("other", "demo:eksctl").diskSize;
