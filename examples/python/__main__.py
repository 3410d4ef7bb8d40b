"""An EKS managed node group."""

import pulumi
import pulumi_eksnodes as eksnodes

config = pulumi.Config()

workers = eksnodes.ManagedNodeGroup(
    "workers",
    cluster_name=config.require("clusterName"),
    node_role_arn=config.require("nodeRoleArn"),
    # In order of priority: EKS falls back to the next type when one is short of capacity.
    instance_types=["m6i.large", "m5.large"],
    scaling_config={"min_size": 1, "max_size": 4, "desired_size": 2},
    labels={"workload": "general"},
    # This gives the group a launch template, so a new disk size rolls the nodes
    # instead of replacing the group.
    launch_template_policy="Always",
    disk_size=config.get_int("diskSize", 50),
)

pulumi.export("nodeGroupName", workers.node_group_name)
pulumi.export("launchTemplateVersion", workers.launch_template_version)
