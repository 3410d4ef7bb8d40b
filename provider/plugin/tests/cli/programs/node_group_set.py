"""A NodeGroupSet whose cluster and subnets come from another resource, as on a new stack.

set.json has its name, its groups and its resource options.
"""

import json
from pathlib import Path

import pulumi
import pulumi_eksnodes as eksnodes

config = pulumi.Config()
declared = json.loads(Path("set.json").read_text())

# This stands in for a cluster: nothing that follows from its ARN is known before it exists.
first = eksnodes.ManagedNodeGroup(
    "first", cluster_name=config.require("clusterName"), node_role_arn=config.require("nodeRoleArn")
)
provider = eksnodes.Provider("tagging", default_tags={"provider": "explicit"})
image = eksnodes.get_node_image(ami_type="AL2023_x86_64_STANDARD", version="1.33")

nodes = eksnodes.NodeGroupSet(
    declared["name"],
    cluster_name=first.arn.apply(lambda arn: arn.split("/")[1]),
    defaults=eksnodes.NodeGroupSettingsArgs(
        node_role_arn=config.require("nodeRoleArn"),
        subnet_ids=first.arn.apply(lambda _: declared["subnets"]),
        release_version=image.release_version,
        hooks=[
            eksnodes.HookArgs(name="token", roles=["Db"], script=pulumi.Output.secret(declared["script"]))
        ],
    ),
    groups={
        name: eksnodes.NodeGroupSettingsArgs(**settings) for name, settings in declared["groups"].items()
    },
    opts=pulumi.ResourceOptions(
        provider=provider,
        aliases=[pulumi.Alias(name=old) for old in declared.get("aliases", [])],
        protect=declared.get("protect"),
        retain_on_delete=declared.get("retainOnDelete"),
        custom_timeouts=pulumi.CustomTimeouts(update="90m"),
    ),
)

pulumi.export("web", nodes.node_groups["web"].node_group_name)
