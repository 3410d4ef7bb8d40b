"""A policy pack that adds a tag to every node group, which the engine does between Check and Diff."""

from collections.abc import Mapping
from typing import Any

from pulumi_policy import EnforcementLevel, PolicyPack, ResourceValidationArgs, ResourceValidationPolicy


async def add_tag(args: ResourceValidationArgs) -> Mapping[str, Any]:
    if args.resource_type != "eksnodes:index:ManagedNodeGroup":
        return args.props
    return {**args.props, "tags": {"cost-centre": "42"}}


PolicyPack(
    "tagging",
    [ResourceValidationPolicy("cost-centre", "Tags node groups.", remediate=add_tag)],
    enforcement_level=EnforcementLevel.REMEDIATE,
)
