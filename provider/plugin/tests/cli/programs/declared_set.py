"""One NodeGroupSet, with the inputs that groups.json declares under their schema names.

It uses no SDK and so names no version, which puts the set and its members in two plugin processes.
"""

import json
from pathlib import Path

import pulumi

config = pulumi.Config()
inputs = json.loads(Path("groups.json").read_text())
inputs["clusterName"] = config.require("clusterName")
inputs.setdefault("defaults", {})["nodeRoleArn"] = config.require("nodeRoleArn")
provider_name = inputs.pop("provider", None)
options = pulumi.ResourceOptions(
    retain_on_delete=inputs.pop("retainOnDelete", None),
    providers=[pulumi.ProviderResource("eksnodes", provider_name)] if provider_name else None,
)

pulumi.ComponentResource("eksnodes:index:NodeGroupSet", "nodes", inputs, options, remote=True)
