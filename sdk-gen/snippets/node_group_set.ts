import * as eksnodes from "@eksnodes/pulumi";
import * as pulumi from "@pulumi/pulumi";

const config = new pulumi.Config();

new eksnodes.NodeGroupSet("nodes", {
  clusterName: config.require("clusterName"),
  defaults: { nodeRoleArn: config.require("nodeRoleArn"), instanceTypes: ["m6i.large"] },
  groups: {
    system: { labels: { workload: "system" } },
    batch: { capacityType: "SPOT", zones: ["us-west-2a", "us-west-2b"] },
  },
});
