"""Finding by their tags the things that runs have made, and deleting them. It needs no Pulumi state."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from botocore.exceptions import ClientError

from .account import MARK, Account, Failed, listed, tag_map, unless, wait
from .kubernetes import Kubernetes

MOST_DELETIONS = 3


@dataclass
class Leftovers:
    account: Account
    namespaces: list[str]
    groups: list[str]
    templates: list[str]
    roles: list[str]
    # What could not be looked through, and why.
    unseen: list[str]

    def names(self) -> list[str]:
        kinds = {
            "namespace": self.namespaces,
            "node group": self.groups,
            "launch template": self.templates,
            "IAM role": self.roles,
        }
        return [f"{kind} {name}" for kind, names in kinds.items() for name in names]

    def delete(self) -> None:
        """Deletes all that it can, and fails afterwards if anything is left."""
        # All the groups are told first, so that they go side by side.
        deletions = [partial(self.delete_namespace, name) for name in self.namespaces]
        deletions += [partial(self.begin_deleting, name) for name in self.groups]
        deletions += [partial(self.finish_deleting, name) for name in self.groups]
        deletions += [partial(self.delete_template, template) for template in self.templates]
        deletions += [partial(self.delete_role, name) for name in self.roles]
        problems = []
        for deletion in deletions:
            try:
                deletion()
            except (ClientError, Failed, OSError) as error:
                problems.append(f"{deletion.args[0]}: {error}")
        if problems:
            raise Failed("these could not be deleted:\n" + "\n".join(problems))

    def delete_namespace(self, name: str) -> None:
        Kubernetes(self.account).call("DELETE", f"/api/v1/namespaces/{name}")

    def begin_deleting(self, group: str) -> None:
        def is_going() -> bool:
            if self.account.group(group).get("status", "DELETING") == "DELETING":
                return True
            request = partial(self.account.eks.delete_nodegroup, **self.account.address(group))
            return bool(unless(("ResourceInUseException", "ResourceNotFoundException"), request))

        wait(f"EKS to delete {group}", is_going, minutes=90)

    def finish_deleting(self, group: str) -> None:
        for _ in range(MOST_DELETIONS):
            if not self.account.settled(group):
                return
            self.begin_deleting(group)
        raise Failed(f"it is {self.account.group(group).get('status')}")

    def delete_template(self, template: str) -> None:
        self.account.ec2.delete_launch_template(LaunchTemplateId=template)

    def delete_role(self, name: str) -> None:
        iam = self.account.iam
        for policy in listed(iam, "list_attached_role_policies", "AttachedPolicies", RoleName=name):
            iam.detach_role_policy(RoleName=name, PolicyArn=policy["PolicyArn"])
        for policy in listed(iam, "list_role_policies", "PolicyNames", RoleName=name):
            iam.delete_role_policy(RoleName=name, PolicyName=policy)
        iam.delete_role(RoleName=name)


def find(account: Account, run: str = "") -> Leftovers:
    """What the `run` has made for the account's cluster, or without one, what any run has."""
    unseen = []

    def is_marked(tags: dict[str, str]) -> bool:
        # EKS's copy of a template may have the mark too, and goes with its group.
        return (
            tags.get(MARK, "").startswith(f"{account.cluster_name}/{run}")
            and "eks:nodegroup-name" not in tags
        )

    def namespaces() -> list[str]:
        marked = Kubernetes(account).select("/api/v1/namespaces", f"{MARK}={run}" if run else MARK)
        return [it["metadata"]["name"] for it in marked if "deletionTimestamp" not in it["metadata"]]

    def groups() -> list[str]:
        names = listed(account.eks, "list_nodegroups", "nodegroups", clusterName=account.cluster_name)
        return [name for name in names if is_marked(account.group(name).get("tags", {}))]

    def templates() -> list[str]:
        filters = [{"Name": "tag-key", "Values": [MARK]}]
        tagged = listed(account.ec2, "describe_launch_templates", "LaunchTemplates", Filters=filters)
        return [it["LaunchTemplateId"] for it in tagged if is_marked(tag_map(it["Tags"]))]

    def roles() -> list[str]:
        names = [role["RoleName"] for role in listed(account.iam, "list_roles", "Roles")]
        named = [name for name in names if name.startswith(MARK)]
        return [
            name for name in named if is_marked(tag_map(account.iam.list_role_tags(RoleName=name)["Tags"]))
        ]

    def if_readable(search: Callable[[], list[str]]) -> list[str]:
        try:
            return search()
        except (ClientError, OSError) as error:
            unseen.append(f"The {search.__name__} could not be listed: {error}")
            return []

    return Leftovers(account, if_readable(namespaces), groups(), templates(), if_readable(roles), unseen)
