import * as fs from "node:fs";

import * as eksnodes from "@eksnodes/pulumi";
import * as pulumi from "@pulumi/pulumi";

const config = new pulumi.Config();

const workers = new eksnodes.ManagedNodeGroup("workers", {
  clusterName: config.require("clusterName"),
  nodeRoleArn: config.require("nodeRoleArn"),
  instanceTypes: ["m6i.large", "m5.large"],
  scalingConfig: { minSize: 1, maxSize: 4, desiredSize: 2 },
  labels: { workload: "general" },
  launchTemplatePolicy: "Always",
  diskSize: config.getNumber("diskSize") ?? 50,

  // Hooks and files that have `roles` reach only the groups with one of those roles.
  groupRole: config.get("groupRole") ?? "Worker",
  fileAssets: [
    { path: "/etc/sysctl.d/90-workers.conf", content: "vm.max_map_count = 262144\n", mode: "0644" },
  ],
  hooks: [
    {
      name: "tune-kernel",
      before: ["kubelet.service"],
      script: fs.readFileSync("tune-kernel.sh", "utf8"),
    },
    {
      // Essential: a node where this fails stays out of the cluster.
      name: "prepare-cache",
      roles: ["Worker"],
      essential: true,
      before: ["kubelet.service"],
      execContainer: {
        image: "public.ecr.aws/docker/library/busybox:1.37",
        // The node's own files are under /rootfs.
        command: ["sh", "-c", 'mkdir -p "/rootfs$CACHE" && chmod 1777 "/rootfs$CACHE"'],
        environment: { CACHE: "/var/cache/builds" },
      },
    },
    {
      // Left out of a Worker's user data, so editing it rolls no Worker.
      name: "gpu-persistence",
      roles: ["Gpu"],
      script: "nvidia-smi --persistence-mode=1",
    },
  ],
});

export const nodeGroupName = workers.nodeGroupName;
export const launchTemplateVersion = workers.launchTemplateVersion;
