"""A Pulumi stack of node groups in a folder of its own. Nothing of the user's Pulumi set-up is used."""

import json
import os
import signal
import subprocess
from dataclasses import dataclass
from pathlib import Path

from .account import INSTANCE_TYPE, TAINT, Account, Failed, Json


@dataclass
class Plugin:
    path: Path
    version: str


def stop(pulumi: subprocess.Popen[str]) -> None:
    """It must have stopped making things before they are swept."""
    try:
        # A terminal's Ctrl-C has reached it too, but a signal to this process alone has not.
        pulumi.communicate(timeout=5)
    except subprocess.TimeoutExpired:
        pulumi.send_signal(signal.SIGINT)
        pulumi.communicate()


class Stack:
    def __init__(self, account: Account, plugin: Plugin, folder: Path, **config: object) -> None:
        self.account, self.folder = account, folder
        self.config = {"region": account.region, "defaultTags": account.tags, **config}
        self.resources: dict[str, Json] = {}
        self.environment = {
            **{name: value for name, value in os.environ.items() if not name.startswith("PULUMI_")},
            "PULUMI_HOME": str(folder / "home"),
            "PULUMI_BACKEND_URL": folder.as_uri(),
            "PULUMI_CONFIG_PASSPHRASE": account.run,
            "PULUMI_SKIP_UPDATE_CHECK": "true",
            "PULUMI_DISABLE_REGISTRY_RESOLVE": "true",
            "PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION": "true",
            "PULUMI_IGNORE_AMBIENT_PLUGINS": "true",
            "EKSNODES_DRAIN": "",
        }
        folder.mkdir()
        self.pulumi("plugin", "install", "resource", "eksnodes", plugin.version, "--file", str(plugin.path))
        self.pulumi("stack", "init", account.run)

    def declare(self, key: str, nodes: int = 1, **inputs: object) -> None:
        """Adds the smallest group that has these `inputs`."""
        smallest = {
            "nodeGroupNamePrefix": self.account.name(key) + "-",
            "subnetIds": self.account.subnets,
            "instanceTypes": [INSTANCE_TYPE],
            "scalingConfig": {"minSize": nodes, "maxSize": 2, "desiredSize": nodes},
            "taints": [TAINT],
        }
        self.add(key, {**smallest, **inputs})

    def add(self, key: str, inputs: Json, **options: str) -> None:
        required = {"clusterName": self.account.cluster_name, "nodeRoleArn": self.account.node_role}
        self.resources[key] = {
            "type": "eksnodes:ManagedNodeGroup",
            "properties": {**required, **inputs},
            "options": {"provider": "${provider}", **options},
        }

    def edit(self, key: str, **inputs: object) -> None:
        self.resources[key]["properties"].update(inputs)

    def deploy(self, command: str = "up", *flags: str) -> str:
        return self.pulumi(command, "--yes", "--skip-preview", *flags)

    def name(self, key: str) -> str:
        """The name that a group has in EKS."""
        return str(json.loads(self.pulumi("stack", "output", "--json"))[key])

    def pulumi(self, *arguments: str) -> str:
        provider = {"type": "pulumi:providers:eksnodes", "properties": self.config}
        program = {
            "name": "eksnodes-acceptance",
            "runtime": "yaml",
            "resources": {"provider": provider, **self.resources},
            "outputs": {key: f"${{{key}.nodeGroupName}}" for key in self.resources},
        }
        (self.folder / "Pulumi.yaml").write_text(json.dumps(program))
        with subprocess.Popen(
            ["pulumi", "--non-interactive", *arguments],
            cwd=self.folder,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        ) as process:
            try:
                output, errors = process.communicate()
            except KeyboardInterrupt:
                stop(process)
                raise
        if process.returncode != 0:
            raise Failed(f"`pulumi {arguments[0]}` failed: {output.rpartition('Diagnostics:')[2]}{errors}")
        return output
