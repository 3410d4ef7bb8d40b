"""One experiment for each of the open questions. They call AWS directly, apart from that of the policy."""

import base64
import email
import json
import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import boto3
from botocore.exceptions import ClientError

from .account import MARK, Account, Failed, Json, expect, listed, tag_map, unless, wait
from .stack import Stack

PERMISSIONS = Path(__file__).parent.parent / "docs/permissions.md"
OWN_SCRIPT = "#!/bin/bash\necho this part is ours"
USER_DATA = f"""MIME-Version: 1.0
Content-Type: multipart/mixed; boundary="//"

--//
Content-Type: text/x-shellscript

{OWN_SCRIPT}
--//--
"""
NODE_POLICIES = ("AmazonEKSWorkerNodePolicy", "AmazonEC2ContainerRegistryReadOnly", "AmazonEKS_CNI_Policy")
# Each setting as a group is made with it, and as an update then gives only a part of it.
SETTINGS: dict[str, tuple[Json, Json]] = {
    "updateConfig": ({"maxUnavailable": 1, "updateStrategy": "MINIMAL"}, {"maxUnavailable": 2}),
    "nodeRepairConfig": ({"enabled": True, "maxParallelNodesRepairedCount": 2}, {"enabled": True}),
    "warmPoolConfig": (
        {"enabled": True, "maxGroupPreparedCapacity": 0, "poolState": "STOPPED"},
        {"enabled": True, "minSize": 0},
    ),
}
# What tells the refusal that a question is about from any other failure.
ABOUT_THE_VOLUME = re.compile(r"volume|ebs|iops|throughput|gp2", re.IGNORECASE)
ABOUT_PERMISSIONS = re.compile(r"denied|not authorized|unauthorized|InvalidRequestException", re.IGNORECASE)


@dataclass
class Answer:
    text: str
    is_as_assumed: bool


def reason(error: ClientError) -> str:
    """Why EKS found a request wrong. Any other error, such as throttling, answers no question."""
    if error.response["Error"]["Code"] not in ("InvalidParameterException", "InvalidRequestException"):
        raise error
    return "{Code}: {Message}".format(**error.response["Error"])


def comes_true(is_so: Callable[[], bool], seconds: float) -> bool:
    """For what AWS may do by itself, or never."""
    deadline = time.monotonic() + seconds
    wait("the time to pass", lambda: is_so() or time.monotonic() > deadline, minutes=60)
    return is_so()


def seconds_until(call: Callable[[], object], refusals: tuple[str, ...]) -> float:
    """How long AWS goes on refusing a `call`: 0 if it takes the first."""
    started = time.monotonic()
    if unless(refusals, call):
        return 0
    wait("AWS to see what was just made", lambda: unless(refusals, call), minutes=5)
    return time.monotonic() - started


class Probes:
    def __init__(self, account: Account, new_stack: Callable[..., Stack]) -> None:
        self.account, self.eks, self.ec2, self.new_stack = account, account.eks, account.ec2, new_stack

    def all(self) -> dict[int, Callable[[], Answer]]:
        """In the order in which they can share one group: a roll to the newest release comes late."""
        return {
            2: self.tags_of_the_copy,
            4: self.merged_user_data,
            3: self.roll_on_an_old_release,
            10: self.removed_tags_and_untyped_volume,
            1: self.stale_size,
            5: self.dated_parameters,
            6: self.deleting_a_failed_group,
            7: self.documented_policy,
            8: self.lags,
            9: self.settings,
            11: self.older_version,
            12: self.ended_instances,
            13: self.health_without_tags,
        }

    @cached_property
    def template(self) -> str:
        return self.account.make_template("probe", USER_DATA)

    @cached_property
    def old_release(self) -> str:
        """The one before the newest."""
        pattern = f"amazon-eks-node-al2023-x86_64-standard-{self.account.cluster['version']}-v*"
        filters = [{"Name": "name", "Values": [pattern]}]
        images = listed(self.ec2, "describe_images", "Images", Owners=["amazon"], Filters=filters)
        image = sorted(images, key=lambda image: str(image["Name"]))[-2:][0]
        kubelet = re.findall(r"k8s: ([\d.]+)", image["Description"])[0]
        return f"{kubelet}-{image['Name'].rpartition('-v')[2]}"

    @cached_property
    def group(self) -> str:
        """One node on the old release, with user data of its own."""
        if not self.account.group(name := self.account.name("probe")):
            template = {"id": self.template, "version": "1"}
            tags = {**self.account.tags, "of-the-group": "true"}
            self.account.make_group(
                "probe", 1, launchTemplate=template, releaseVersion=self.old_release, tags=tags
            )
        expect("the status of the group to probe", self.account.settled(name).get("status"), "ACTIVE")
        return name

    def new_version(self) -> Json:
        made = self.ec2.create_launch_template_version(
            LaunchTemplateId=self.template, SourceVersion="1", LaunchTemplateData={"EbsOptimized": True}
        )
        return {"id": self.template, "version": str(made["LaunchTemplateVersion"]["VersionNumber"])}

    def relabel(self) -> Json:
        labels = {"addOrUpdateLabels": {"probed": str(time.time_ns())}}
        return dict(self.eks.update_nodegroup_config(**self.account.address(self.group), labels=labels))

    def roll(self, **request: object) -> None:
        address, template = self.account.address(self.group), self.new_version()
        seconds_until(lambda: self.describe(template), ("InvalidLaunchTemplateId.VersionNotFound",))
        started = self.eks.update_nodegroup_version(**address, launchTemplate=template, **request)
        self.account.finish(self.group, started)

    def describe(self, template: Json) -> object:
        return self.ec2.describe_launch_template_versions(
            LaunchTemplateId=template["id"], Versions=[template["version"]]
        )

    def remove_discovery_tags(self, group: str) -> list[str]:
        keys = [f"k8s.io/cluster-autoscaler/{name}" for name in ("enabled", self.account.cluster_name)]
        name = self.account.auto_scaling_group(group)["AutoScalingGroupName"]
        tags = [{"ResourceId": name, "ResourceType": "auto-scaling-group", "Key": key} for key in keys]
        self.account.autoscaling.delete_tags(Tags=tags)
        return keys

    def active_group(self, purpose: str, nodes: int, **settings: object) -> tuple[str, float]:
        """Also gives how many seconds to watch it for: three times as long as AWS took to make it."""
        started = time.monotonic()
        group = self.account.make_group(purpose, nodes, **settings)
        expect(f"the status of the group {purpose}", self.account.settled(group).get("status"), "ACTIVE")
        return group, 3 * (time.monotonic() - started)

    def stale_size(self) -> Answer:
        def size_after(update: Callable[[], None]) -> str:
            remembered = self.account.group(self.group)["scalingConfig"]["desiredSize"]
            true = 2 if remembered == 1 else 1
            self.account.scale(self.group, true)
            if self.account.group(self.group)["scalingConfig"]["desiredSize"] == true:
                raise Failed("EKS learnt of the new size at once, so it had no stale one")
            update()
            size = self.account.auto_scaling_group(self.group)["DesiredCapacity"]
            return "kept the size" if size == true else f"changed the size from {true} to {size}"

        edit = size_after(lambda: self.account.finish(self.group, self.relabel()))
        roll = size_after(self.roll)
        return Answer(f"The change of settings {edit}. The roll {roll}.", edit == roll == "kept the size")

    def tags_of_the_copy(self) -> Answer:
        live = self.account.auto_scaling_group(self.group)
        used = live.get("LaunchTemplate") or live["MixedInstancesPolicy"]["LaunchTemplate"]
        copy = used.get("LaunchTemplateSpecification", used)["LaunchTemplateId"]
        found = self.ec2.describe_launch_templates(LaunchTemplateIds=[copy])["LaunchTemplates"][0]
        keys = sorted(tag_map(found.get("Tags", [])))
        is_only_its_own = bool(keys) and all(key.startswith("eks:") for key in keys)
        return Answer(f"It has the tags {', '.join(keys) or '(none)'}.", is_only_its_own)

    def roll_on_an_old_release(self) -> Answer:
        version = self.account.group(self.group)["version"]
        try:
            self.roll(version=version, releaseVersion=self.old_release)
        except ClientError as error:
            return Answer(f"It was refused with {reason(error)}", False)
        release = self.account.group(self.group)["releaseVersion"]
        text = f"It was accepted. The release was {self.old_release}, and is now {release}."
        return Answer(text, release == self.old_release)

    def merged_user_data(self) -> Answer:
        instance = self.account.instances(self.group)[0]
        found = self.ec2.describe_instance_attribute(InstanceId=instance, Attribute="userData")
        message = email.message_from_bytes(base64.b64decode(found["UserData"]["Value"]))
        parts = [str(part.get_payload()) for part in message.walk() if not part.is_multipart()]
        order = ["ours" if OWN_SCRIPT in part.replace("\r", "") else "EKS's" for part in parts]
        has_taints = any(MARK in part for part in parts)
        text = f"The parts are: {', '.join(order)}. EKS's {'carries' if has_taints else 'lacks'} the taints."
        return Answer(text, order == ["EKS's", "ours"] and has_taints)

    def dated_parameters(self) -> Answer:
        version = self.account.cluster["version"]
        al2023 = f"/aws/service/eks/optimized-ami/{version}/amazon-linux-2023"
        variants = ("x86_64/standard", "arm64/standard", "x86_64/nvidia", "arm64/nvidia", "x86_64/neuron")
        # Each family's path, the name there of its newest release, and that of a release's own name.
        families = [
            (f"{al2023}/{variant}", "recommended/image_name", "release_version") for variant in variants
        ]
        families += [
            (
                f"/aws/service/eks/optimized-ami/{version}/amazon-linux-2",
                "recommended/image_name",
                "release_version",
            ),
            *(
                (
                    f"/aws/service/bottlerocket/aws-k8s-{version}{variant}",
                    "latest/image_version",
                    "image_version",
                )
                for variant in ("/x86_64", "/arm64", "-nvidia/x86_64", "-fips/x86_64")
            ),
        ]
        missing, count = [], 0
        for path, newest, name in families:
            for found in self.account.ssm.get_parameters(Names=[f"{path}/{newest}"])["Parameters"]:
                dated = found["Value"].partition("-")[0] if "bottlerocket" in path else found["Value"]
                names = [f"{path}/{dated}/{leaf}" for leaf in ("image_id", name)]
                missing += self.account.ssm.get_parameters(Names=names)["InvalidParameters"]
                count += 1
        lacks = f"These are missing: {', '.join(missing)}." if missing else "None is missing."
        return Answer(
            f"{count} families have images for Kubernetes {version}. {lacks}", count > 0 and not missing
        )

    def deleting_a_failed_group(self) -> Answer:
        template = self.account.make_template("doomed", "EKS cannot merge this, since it is not MIME.")
        group = self.account.make_group("doomed", 1, launchTemplate={"id": template})
        expect("the status of the doomed group", self.account.settled(group).get("status"), "CREATE_FAILED")
        self.eks.delete_nodegroup(**self.account.address(group))
        wait("the deletion to begin", lambda: self.account.group(group).get("status") != "CREATE_FAILED")
        left = self.account.settled(group)
        return Answer(f"It is {left['status']}: {left['health']['issues']}" if left else "It was.", not left)

    def documented_policy(self) -> Answer:
        account = self.account
        policy = PERMISSIONS.read_text().split("```json")[1].partition("```")[0]
        policy = re.sub(r"(cluster|nodegroup)/demo\b", rf"\1/{account.cluster_name}", policy)
        policy = policy.replace("123456789012", account.id)
        policy = policy.replace("role/demo-node", account.node_role.split(":", 5)[5])
        name, arn = account.make_role("deployer", {"AWS": f"arn:{account.partition}:iam::{account.id}:root"})
        compact = json.dumps(json.loads(policy))
        account.iam.put_role_policy(RoleName=name, PolicyName="eksnodes", PolicyDocument=compact)
        seconds_until(lambda: self.describe_cluster_as(arn), ("AccessDenied", "AccessDeniedException"))
        stack = self.new_stack("policy", assumeRole={"roleArn": arn}, drain={"mode": "Off"})
        stack.declare("policy", nodes=0, launchTemplatePolicy="Always", suspendedProcesses=["AZRebalance"])
        try:
            stack.deploy()
            stack.edit("policy", diskSize=21, labels={"edited": "yes"}, suspendedProcesses=[])
            stack.deploy("up", "--refresh")
            stack.deploy("destroy")
        except Failed as failure:
            if not ABOUT_PERMISSIONS.search(str(failure)):
                raise
            return Answer(f"With only that policy, {failure}", False)
        return Answer(
            "With only that policy, a group was created, refreshed, edited, rolled and deleted.", True
        )

    def describe_cluster_as(self, role: str) -> object:
        keys = self.account.sts.assume_role(RoleArn=role, RoleSessionName=MARK)["Credentials"]
        session = boto3.Session(keys["AccessKeyId"], keys["SecretAccessKey"], keys["SessionToken"])
        return session.client("eks", self.account.region).describe_cluster(name=self.account.cluster_name)

    def lags(self) -> Answer:
        account, template = self.account, self.new_version()
        lags = [seconds_until(lambda: self.describe(template), ("InvalidLaunchTemplateId.VersionNotFound",))]

        started = self.relabel()
        request = {
            "name": account.cluster_name,
            "nodegroupName": self.group,
            "updateId": started["update"]["id"],
        }
        lags.append(
            seconds_until(lambda: self.eks.describe_update(**request), ("ResourceNotFoundException",))
        )
        account.finish(self.group, started)

        name, arn = account.make_role("node", {"Service": "ec2.amazonaws.com"})
        for policy in NODE_POLICIES:
            account.iam.attach_role_policy(
                RoleName=name, PolicyArn=f"arn:{account.partition}:iam::aws:policy/{policy}"
            )
        lags.append(
            seconds_until(lambda: account.make_group("role", 0, nodeRole=arn), ("InvalidParameterException",))
        )
        text = "The version took {:.1f} seconds, the update {:.1f} and the role {:.1f}.".format(*lags)
        return Answer(text, not any(lags))

    def settings(self) -> Answer:
        first = {name: values[0] for name, values in SETTINGS.items()}
        group = self.account.make_group("settings", 0, **first)
        made = self.account.settled(group)
        sentences, is_as_assumed = [], True
        for name, (whole, part) in SETTINGS.items():
            request = {**self.account.address(group), name: part}
            self.account.finish(group, self.eks.update_nodegroup_config(**request))
            before, after = made.get(name), self.account.group(group).get(name)
            sentences.append(f"{name} was sent as {whole} and read as {before}. After {part} it was {after}.")
            is_as_assumed &= (before, after) == (
                whole,
                {**whole, **part} if name == "warmPoolConfig" else part,
            )
        return Answer(" ".join(sentences), is_as_assumed)

    def removed_tags_and_untyped_volume(self) -> Answer:
        account = self.account
        keys = self.remove_discovery_tags(self.group)
        account.finish(self.group, self.relabel())
        self.roll()
        are_back = any(key in tag_map(account.auto_scaling_group(self.group)["Tags"]) for key in keys)

        disk = {"DeviceName": "/dev/xvda", "Ebs": {"VolumeSize": 21}}
        template = account.make_template("untyped", BlockDeviceMappings=[disk])
        try:
            group = account.settled(account.make_group("untyped", 1, launchTemplate={"id": template}))
            refusal = None if group["status"] == "ACTIVE" else str(group["health"]["issues"])
        except ClientError as error:
            refusal = reason(error)
        if refusal and not ABOUT_THE_VOLUME.search(refusal):
            raise Failed(f"the group with that volume failed for another reason: {refusal}")
        volume = f"The volume was refused with {refusal}" if refusal else "The volume was accepted."
        where = "back" if are_back else "still off"
        text = f"After a change of settings and a roll, the tags were {where}."
        return Answer(f"{text} {volume}", bool(refusal) and not are_back)

    def older_version(self) -> Answer:
        version = f"1.{int(self.account.cluster['version'].partition('.')[2]) - 1}"
        try:
            self.active_group("older", 0, version=version)
        except ClientError as error:
            if "version" not in (refusal := reason(error)).lower():
                raise
            return Answer(f"A group at {version} was refused with {refusal}", is_as_assumed=False)
        return Answer(f"A group at {version} became ACTIVE.", is_as_assumed=True)

    def ended_instances(self) -> Answer:
        account, scaling = self.account, self.account.autoscaling
        subnets = listed(self.ec2, "describe_subnets", "Subnets", SubnetIds=account.subnets)
        one_per_zone = list({subnet["AvailabilityZone"]: subnet["SubnetId"] for subnet in subnets}.values())
        expect("whether the subnets span two zones", len(one_per_zone) > 1, True)
        group, patience = self.active_group(
            "ending",
            4,
            subnets=one_per_zone[:2],
            scalingConfig={"minSize": 0, "maxSize": 4, "desiredSize": 4},
            warmPoolConfig={"enabled": True, "reuseOnScaleIn": True},
        )

        def zones() -> dict[str, str]:
            instances = account.auto_scaling_group(group)["Instances"]
            return {each["InstanceId"]: each["AvailabilityZone"] for each in instances}

        def end(instance: str) -> None:
            request = {"InstanceId": instance, "ShouldDecrementDesiredCapacity": True}
            seconds_until(
                lambda: zones() and scaling.terminate_instance_in_auto_scaling_group(**request),
                ("ScalingActivityInProgress",),
            )

        zone = min(zones().values())
        ended = [instance for instance, own in zones().items() if own == zone]
        for instance in ended:
            end(instance)
        wait("the instances to leave the group", lambda: not set(ended) & set(zones()))
        is_level = comes_true(lambda: zone in zones().values(), patience)
        name = account.auto_scaling_group(group)["AutoScalingGroupName"]
        pool = scaling.describe_warm_pool(AutoScalingGroupName=name).get("Instances", [])
        warm = sum(each["InstanceId"] in ended for each in pool)
        zoning = "A new instance then came" if is_level else "No instance came"
        text = (
            f"Of the {len(ended)} instances that ended, {warm} went to the warm pool. {zoning} to their zone."
        )
        return Answer(text, is_level and warm == 0)

    def health_without_tags(self) -> Answer:
        group, patience = self.active_group("untagged", 1)
        self.remove_discovery_tags(group)
        is_degraded = comes_true(lambda: self.account.group(group)["status"] == "DEGRADED", patience)
        issues = self.account.group(group).get("health", {}).get("issues")
        text = (
            f"It became DEGRADED: {issues}"
            if is_degraded
            else f"It stayed ACTIVE for {patience:.0f} seconds."
        )
        return Answer(text, not is_degraded)
