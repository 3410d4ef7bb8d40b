import * as eksnodes from "@eksnodes/pulumi";
import * as pulumi from "@pulumi/pulumi";

const config = new pulumi.Config();

// Naming whole families keeps the answer from moving when AWS adds a type.
const general = eksnodes.getInstanceTypesOutput({ vcpus: 2, memoryGib: 8, families: ["m6i", "m6a", "m5"] });

const nodes = new eksnodes.NodeGroupSet("nodes", {
  clusterName: config.require("clusterName"),
  defaults: {
    nodeRoleArn: config.require("nodeRoleArn"),
    launchTemplatePolicy: "Always",
    diskSize: config.getNumber("diskSize") ?? 50,
    scalingConfig: { minSize: 1, maxSize: 3, desiredSize: 1 },
    hooks: [
      { name: "more-watches", script: "sysctl -w fs.inotify.max_user_watches=524288" },
      // An edit to this one rolls the GPU group and no other.
      { name: "gpu-persistence", roles: ["Gpu"], script: "nvidia-smi --persistence-mode=1" },
    ],
  },
  groups: {
    web: { instanceTypes: general.instanceTypes, capacityType: "SPOT", scalingConfig: { maxSize: 10 } },
    // A volume lives in one zone, so the autoscaler needs a group in each.
    data: { instanceTypes: ["r5.large"], zones: ["us-west-2a", "us-west-2b"] },
    gpu: {
      groupRole: "Gpu",
      instanceTypes: ["g5.xlarge"],
      diskSize: 200,
      taints: [{ key: "nvidia.com/gpu", effect: "NO_SCHEDULE" }],
    },
  },
});

export const gpuAmiType = nodes.nodeGroups.apply((groups) => groups.gpu.amiType);
