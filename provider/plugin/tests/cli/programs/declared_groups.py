"""The node groups that groups.json declares, by resource name.

Each has its inputs under their schema names, and its resource options under "options".
{"$secret": value} anywhere stands for a secret.
"""

import json
from pathlib import Path
from typing import Any

import pulumi


def conceal(value: dict[str, Any]) -> object:
    # Not a secret of the stack's config, which the engine would mask on the plugin's behalf.
    return pulumi.Output.secret(value["$secret"]) if "$secret" in value else value


config = pulumi.Config()
required = {key: config.require(key) for key in ("clusterName", "nodeRoleArn")}

groups: dict[str, pulumi.Resource] = {}
declared = json.loads(Path("groups.json").read_text(), object_hook=conceal)
for name, inputs in sorted(declared.items(), key=lambda it: "dependsOn" in it[1].get("options", {})):
    options = inputs.pop("options", {})
    groups[name] = pulumi.CustomResource(
        "eksnodes:index:ManagedNodeGroup",
        name,
        required | inputs,
        pulumi.ResourceOptions(
            aliases=[pulumi.Alias(name=old) for old in options.get("aliases", [])],
            custom_timeouts=pulumi.CustomTimeouts(**options.get("customTimeouts", {})),
            delete_before_replace=options.get("deleteBeforeReplace"),
            depends_on=[groups[earlier] for earlier in options.get("dependsOn", [])],
            ignore_changes=options.get("ignoreChanges"),
            import_=options.get("import"),
            replace_on_changes=options.get("replaceOnChanges"),
        ),
    )
