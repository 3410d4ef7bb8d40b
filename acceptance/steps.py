"""A fleet's life through the Pulumi CLI. Each step builds on the last, and says what it saw."""

from collections.abc import Callable

from .account import INSTANCE_TYPE, Account, Failed, Json, expect, listed, tag_map, wait
from .drains import Drains
from .kubernetes import Kubernetes
from .stack import Stack

HINTS = "k8s.io/cluster-autoscaler/node-template/"
TOKENS = {"metadataOptions": {"httpTokens": "required"}}
# A group's inputs, then whether it gets a launch template, whether that has disks, and its disk in GiB.
TEMPLATE_TABLE: dict[str, tuple[Json, tuple[bool, bool, int]]] = {
    "bare": ({}, (False, False, 20)),
    "sized": ({"diskSize": 21}, (False, False, 21)),
    "templated": (TOKENS, (True, False, 20)),
    "both": ({**TOKENS, "diskSize": 22}, (True, True, 22)),
}
# Each gives its node a label, which shows that it ran, and that it ran before the kubelet.
HOOKS = {
    "AL2023": "flag='--node-labels=hook=ran'\n"
    'sed -i "s|--node-labels=|$flag --node-labels=|" /etc/eks/kubelet/environment\n',
    "Bottlerocket": "apiclient set settings.kubernetes.node-labels.hook=ran\n",
}
UNITS = {"m": 1e-3, "Ki": 2**10, "Mi": 2**20, "Gi": 2**30, "": 1}


def amount(quantity: str) -> float:
    number = quantity.rstrip("mKMGi")
    return float(number) * UNITS[quantity[len(number) :]]


class Steps:
    def __init__(self, account: Account, kubernetes: Kubernetes, stack: Stack) -> None:
        self.account, self.kubernetes, self.stack = account, kubernetes, stack

    def all(self) -> dict[str, Callable[[], str]]:
        drains = Drains(self.account, self.kubernetes, self.stack)
        return {
            "The launch template table": self.template_table,
            "An edit in place": self.edit_in_place,
            "A roll": self.roll,
            "Hooks on AL2023 and Bottlerocket": self.hooks,
            "Scaling from zero": self.scale_from_zero,
            "A drained replacement": drains.replacement,
            "A shrink": drains.shrink,
            "A blue-green that moves back": drains.moving_back,
            "An import": self.import_group,
            "A destroy": self.destroy,
        }

    def disk(self, group: str) -> int:
        """The size of the only volume of the group's only instance."""
        filters = [{"Name": "attachment.instance-id", "Values": self.account.instances(group)}]
        volumes = listed(self.account.ec2, "describe_volumes", "Volumes", Filters=filters)
        expect(f"the number of volumes in {group}", len(volumes), 1)
        return int(volumes[0]["Size"])

    def template_table(self) -> str:
        for key, (inputs, _) in TEMPLATE_TABLE.items():
            self.stack.declare(key, **inputs)
        self.stack.deploy()
        for key, (_, wanted) in TEMPLATE_TABLE.items():
            group, data = self.stack.name(key), {}
            if template := self.account.group(group).get("launchTemplate"):
                found = self.account.ec2.describe_launch_template_versions(
                    LaunchTemplateId=template["id"], Versions=[template["version"]]
                )
                data = found["LaunchTemplateVersions"][0]["LaunchTemplateData"]
            seen = (bool(template), bool(data.get("BlockDeviceMappings")), self.disk(group))
            expect(f"(template, disks in it, GiB) of the group {key}", seen, wanted)
        return "Each of the four groups has the template, and each instance the disk, that the table says."

    def edit_in_place(self) -> str:
        group = self.stack.name("both")
        before = self.account.instances(group)
        self.stack.edit("both", labels={"edited": "yes"})
        self.stack.deploy()
        expect("the list of instances", self.account.instances(group), before)
        wait("the new label", lambda: "edited" in self.kubernetes.node_of(group)["metadata"]["labels"], 10)
        return "The same instance got the new label."

    def roll(self) -> str:
        group = self.stack.name("both")
        self.stack.edit("both", diskSize=23)
        self.stack.deploy()
        expect("the group's name", self.stack.name("both"), group)
        wait("EKS's spare nodes to go", lambda: len(self.account.instances(group)) == 1)
        expect("the disk in GiB", self.disk(group), 23)
        return "The same group has a new instance with the new disk."

    def hooks(self) -> str:
        for system, script in HOOKS.items():
            hook = {"name": "label", "essential": True, "script": script}
            self.stack.declare(system.lower(), operatingSystem=system, hooks=[hook])
        self.stack.deploy()
        for system in HOOKS:
            labels = self.kubernetes.node_of(self.stack.name(system.lower()))["metadata"]["labels"]
            expect(f"the label that the hook sets on {system}", labels.get("hook"), "ran")
        return "Both nodes joined with the label that only their hooks set."

    def scale_from_zero(self) -> str:
        self.stack.declare("zero", nodes=0, ignoreScalingChanges=True, labels={"pool": "zero"})
        self.stack.deploy()
        group = self.stack.name("zero")
        tags = tag_map(self.account.auto_scaling_group(group)["Tags"])
        hints = {key.removeprefix(HINTS): value for key, value in tags.items() if key.startswith(HINTS)}
        expect("the hint for the label pool", hints.get("label/pool"), "zero")
        self.account.scale(group, 1)
        node = self.kubernetes.node_of(group)
        for hint, value in hints.items():
            kind, _, name = hint.partition("/")
            if kind == "label":
                expect(f"the node's label {name}", node["metadata"]["labels"].get(name), value)
            elif kind == "resources" and amount(value) > amount(node["status"]["allocatable"][name]):
                raise Failed(f"the hint of {value} for {name} is more than the node has")
        self.stack.deploy("up", "--refresh")
        expect("the size after another `pulumi up`", len(self.account.instances(group)), 1)
        return f"The {len(hints)} hints hold for the real node, and another `pulumi up` kept that node."

    def import_group(self) -> str:
        template = self.account.make_template("foreign", MetadataOptions={"HttpTokens": "required"})
        group = self.account.make_group("foreign", 1, launchTemplate={"id": template})
        expect("the status of the group to import", self.account.settled(group).get("status"), "ACTIVE")
        before = self.account.instances(group)
        inputs = {"instanceTypes": [INSTANCE_TYPE]}
        self.stack.add("imported", inputs, **{"import": f"{self.account.cluster_name}:{group}"})
        self.stack.deploy()
        self.stack.edit("imported", labels={"imported": "yes"})
        self.stack.deploy()
        expect("the label", self.account.group(group)["labels"].get("imported"), "yes")
        expect("the list of instances", self.account.instances(group), before)
        return "A group that another tool made was imported and edited, and kept its instance."

    def destroy(self) -> str:
        groups = [self.account.group(self.stack.name(key)) for key in self.stack.resources]
        templates = {group["launchTemplate"]["id"] for group in groups if "launchTemplate" in group}
        self.stack.deploy("destroy")
        left = [group["nodegroupName"] for group in groups if self.account.group(group["nodegroupName"])]
        expect("the list of groups that are left", left, [])
        remaining = listed(self.account.ec2, "describe_launch_templates", "LaunchTemplates")
        left = [each["LaunchTemplateId"] for each in remaining if each["LaunchTemplateId"] in templates]
        expect("the list of templates that are left", left, [])
        return f"All {len(groups)} groups and their {len(templates)} templates are gone."
