"""The account and the cluster under test, and the marks on all that a run makes there."""

import base64
import json
import os
import secrets
import time
from collections.abc import Callable
from typing import Any, TypeVar

import boto3
from botocore.exceptions import ClientError

Json = dict[str, Any]
T = TypeVar("T")

MARK = "eksnodes-acceptance"
INSTANCE_TYPE = "t3.small"
# It keeps the cluster's own pods off the run's nodes.
TAINT = {"key": MARK, "value": "true", "effect": "NO_SCHEDULE"}


class Failed(Exception):
    """Something did not go as it should."""


def expect(what: str, found: object, wanted: object) -> None:
    if found != wanted:
        raise Failed(f"{what} is {found}, and should be {wanted}")


def wait(what: str, ask: Callable[[], T | None], minutes: float = 40) -> T:
    """Asks, ever more slowly, until the answer is true."""
    started = time.monotonic()
    while not (answer := ask()):
        waited = time.monotonic() - started
        if waited > minutes * 60:
            raise Failed(f"gave up after {minutes:g} minutes of waiting for {what}")
        time.sleep(min(max(waited / 4, 0.1), 10))
    return answer


def unless(codes: tuple[str, ...], call: Callable[[], T]) -> T | None:
    """The result of `call`, or None if AWS refuses it with one of the `codes`."""
    try:
        return call()
    except ClientError as error:
        if error.response["Error"]["Code"] not in codes:
            raise
        return None


def listed(client: Any, action: str, key: str, **request: object) -> list[Any]:  # noqa: ANN401
    return [item for page in client.get_paginator(action).paginate(**request) for item in page.get(key, [])]


def tag_map(tags: list[Json]) -> dict[str, str]:
    return {tag["Key"]: tag["Value"] for tag in tags}


class Account:
    def __init__(self, cluster: str, node_role: str, subnets: list[str]) -> None:
        self.session = boto3.Session(region_name=os.environ.get("AWS_REGION"))
        self.eks, self.ec2, self.autoscaling, self.ssm, self.sts, self.iam = (
            self.session.client(name) for name in ("eks", "ec2", "autoscaling", "ssm", "sts", "iam")
        )
        _, self.partition, _, _, self.id, _ = self.sts.get_caller_identity()["Arn"].split(":", 5)
        self.region: str = self.session.region_name
        self.cluster: Json = self.eks.describe_cluster(name=cluster)["cluster"]
        self.cluster_name, self.node_role = cluster, node_role
        self.subnets: list[str] = subnets or self.cluster["resourcesVpcConfig"]["subnetIds"]
        self.run = secrets.token_hex(3)
        self.tags = {MARK: f"{cluster}/{self.run}"}
        self.tag_list = [{"Key": key, "Value": value} for key, value in self.tags.items()]

    def name(self, purpose: str) -> str:
        return f"accept-{self.run}-{purpose}"

    def address(self, group: str) -> Json:
        return {"clusterName": self.cluster_name, "nodegroupName": group}

    def group(self, name: str) -> Json:
        """Empty if there is no such group."""
        found = unless(
            ("ResourceNotFoundException",), lambda: self.eks.describe_nodegroup(**self.address(name))
        )
        return dict(found["nodegroup"]) if found else {}

    def uses_config_map(self) -> bool:
        return bool(self.cluster.get("accessConfig", {}).get("authenticationMode") != "API")

    def has_a_group_with_the_role(self) -> bool:
        names = listed(self.eks, "list_nodegroups", "nodegroups", clusterName=self.cluster_name)
        return any(self.group(name).get("nodeRole") == self.node_role for name in names)

    def settled(self, name: str) -> Json:
        """The group once nothing is under way in it, or empty if it has gone."""
        busy = ("CREATING", "UPDATING", "DELETING")
        wait(f"node group {name}", lambda: self.group(name).get("status") not in busy)
        return self.group(name)

    def auto_scaling_group(self, group: str) -> Json:
        names = [self.group(group)["resources"]["autoScalingGroups"][0]["name"]]
        found = self.autoscaling.describe_auto_scaling_groups(AutoScalingGroupNames=names)
        return dict(found["AutoScalingGroups"][0])

    def instances(self, group: str) -> list[str]:
        listed = self.auto_scaling_group(group)["Instances"]
        return sorted(each["InstanceId"] for each in listed if each["LifecycleState"] == "InService")

    def scale(self, group: str, size: int) -> None:
        """As the cluster autoscaler does, without a word to EKS."""
        name = self.auto_scaling_group(group)["AutoScalingGroupName"]
        self.autoscaling.set_desired_capacity(AutoScalingGroupName=name, DesiredCapacity=size)

    def finish(self, group: str, started: Json) -> None:
        """Waits for the update that a call has `started`."""
        request = {"name": self.cluster_name, "nodegroupName": group, "updateId": started["update"]["id"]}

        def ended() -> Json | None:
            found = unless(("ResourceNotFoundException",), lambda: self.eks.describe_update(**request))
            return found["update"] if found and found["update"]["status"] != "InProgress" else None

        update = wait(f"an update of {group}", ended, minutes=90)
        if update["status"] != "Successful":
            raise Failed(f"an update of {group} ended as {update['status']}: {update.get('errors')}")
        self.settled(group)

    def make_template(self, purpose: str, user_data: str = "", **data: object) -> str:
        if user_data:
            data["UserData"] = base64.b64encode(user_data.encode()).decode()
        data["TagSpecifications"] = [
            {"ResourceType": kind, "Tags": self.tag_list} for kind in ("instance", "volume")
        ]
        made = self.ec2.create_launch_template(
            LaunchTemplateName=self.name(purpose),
            LaunchTemplateData=data,
            TagSpecifications=[{"ResourceType": "launch-template", "Tags": self.tag_list}],
        )
        return str(made["LaunchTemplate"]["LaunchTemplateId"])

    def make_group(self, purpose: str, nodes: int, **settings: object) -> str:
        """Starts to make a group, as a tool other than eksnodes would."""
        request = {
            **self.address(self.name(purpose)),
            "nodeRole": self.node_role,
            "subnets": self.subnets,
            "amiType": "AL2023_x86_64_STANDARD",
            "instanceTypes": [INSTANCE_TYPE],
            "scalingConfig": {"minSize": nodes, "maxSize": 3, "desiredSize": nodes},
            "taints": [TAINT],
            "tags": self.tags,
        }
        self.eks.create_nodegroup(**{**request, **settings})
        return self.name(purpose)

    def make_role(self, purpose: str, trusted: Json) -> tuple[str, str]:
        """Gives its name and its ARN."""
        name = f"{MARK}-{self.run}-{purpose}"
        statement = {"Effect": "Allow", "Principal": trusted, "Action": "sts:AssumeRole"}
        trust = json.dumps({"Version": "2012-10-17", "Statement": [statement]})
        made = self.iam.create_role(RoleName=name, AssumeRolePolicyDocument=trust, Tags=self.tag_list)
        return name, made["Role"]["Arn"]
