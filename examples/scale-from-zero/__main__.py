"""A Spot node group that stays empty until the cluster autoscaler has pods for it."""

import pulumi
import pulumi_eksnodes as eksnodes

config = pulumi.Config()

batch = eksnodes.ManagedNodeGroup(
    "batch",
    cluster_name=config.require("clusterName"),
    node_role_arn=config.require("nodeRoleArn"),
    capacity_type=eksnodes.CapacityType.SPOT,
    # Spot wants many types, and the autoscaler wants them all of one size.
    instance_types=["m6i.large", "m5.large", "m5a.large", "m7i.large"],
    # A minimum of 0 turns the autoscaler's hints on.
    scaling_config={"min_size": 0, "max_size": 20, "desired_size": 0},
    ignore_scaling_changes=True,
    labels={"workload": "batch"},
    taints=[{"key": "workload", "value": "batch", "effect": eksnodes.TaintEffect.NO_SCHEDULE}],
    autoscaler_hints={"options": {"scaleDownUnneededTime": "2m"}},
    # Otherwise the Auto Scaling group terminates busy nodes to even out its zones.
    suspended_processes=["AZRebalance"],
    launch_template_policy="Always",
    disk_size=config.get_int("diskSize", 50),
)

pulumi.export("nodeLabels", batch.node_labels)
