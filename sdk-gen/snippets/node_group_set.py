import pulumi
import pulumi_eksnodes as eksnodes

config = pulumi.Config()

eksnodes.NodeGroupSet(
    "nodes",
    cluster_name=config.require("clusterName"),
    defaults={"node_role_arn": config.require("nodeRoleArn"), "instance_types": ["m6i.large"]},
    groups={
        "system": {"labels": {"workload": "system"}},
        "batch": {"capacity_type": "SPOT", "zones": ["us-west-2a", "us-west-2b"]},
    },
)
