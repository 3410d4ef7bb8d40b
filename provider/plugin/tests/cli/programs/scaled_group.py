"""A node group with a launch template, whose size and labels come from stack config."""

import pulumi
import pulumi_eksnodes as eksnodes

config = pulumi.Config()

eksnodes.ManagedNodeGroup(
    "workers",
    cluster_name=config.require("clusterName"),
    node_role_arn=config.require("nodeRoleArn"),
    node_group_name="workers",
    instance_types=["m6i.large", "m5.large"],
    scaling_config={"min_size": 1, "max_size": 5, "desired_size": config.require_int("desiredSize")},
    labels={"team": config.require("team")},
    enable_imd_sv2=True,
    disk_size=80,
)
