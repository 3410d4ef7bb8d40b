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
options = pulumi.ResourceOptions(retain_on_delete=inputs.pop("retainOnDelete", None))

pulumi.ComponentResource("eksnodes:index:NodeGroupSet", "nodes", inputs, options, remote=True)
