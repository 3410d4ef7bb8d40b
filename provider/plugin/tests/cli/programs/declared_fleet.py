"""The lone groups and the set that groups.json declares, with their inputs under their schema names.

{"$later": value} in any of them stands for a value that comes from the lone group `source`, and
that a preview does not know while that is yet to be made.
"""

import json
from pathlib import Path
from typing import Any

import pulumi

OUTPUTS = ["arn", "nodeGroupName", "status", "version", "imageId", "launchTemplateVersion", "nodeLabels"]

config = pulumi.Config()
cluster = {"clusterName": config.require("clusterName")}
role = {"nodeRoleArn": config.require("nodeRoleArn")}
text = Path("groups.json").read_text()
arns: dict[str, pulumi.Output[str]] = {}


def resolve(value: dict[str, Any]) -> object:
    return arns["source"].apply(lambda _: value["$later"]) if "$later" in value else value


def declare(name: str, inputs: dict[str, Any]) -> None:
    properties = dict.fromkeys(OUTPUTS) | cluster | role | inputs
    group = pulumi.CustomResource("eksnodes:index:ManagedNodeGroup", name, properties)
    arns[name] = vars(group)["arn"]
    pulumi.export(name, {output: vars(group)[output] for output in OUTPUTS})


if "source" in json.loads(text):
    declare("source", json.loads(text)["source"])
declared = json.loads(text, object_hook=resolve)
for name, inputs in declared.get("lone", {}).items():
    declare(name, inputs)
if fleet := declared.get("set"):
    fleet["defaults"] = role | fleet.get("defaults", {})
    name = fleet.pop("name", "nodes")
    pulumi.ComponentResource("eksnodes:index:NodeGroupSet", name, cluster | fleet, remote=True)
