"""What AWS's documentation leaves open, and what the simulator assumes of each."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Question:
    text: str
    assumption: str


QUESTIONS = {
    1: Question(
        "Does a change of settings, or a roll, give the Auto Scaling group the size that EKS remembers?",
        "Neither does.",
    ),
    2: Question("Which tags land on EKS's own copy of a launch template?", "Only EKS's own."),
    3: Question(
        "Does a roll to a new template version accept the group's own older version and release?",
        "It does, and the group keeps both.",
    ),
    4: Question(
        "Does EKS's merge keep a template's user data, in which order, and does its part carry the taints?",
        "It keeps it, EKS's part comes first, and that part carries the taints.",
    ),
    5: Question(
        "Does SSM have parameters for a particular release, in every family of images?",
        "It has the image's id and the release's name, for Amazon Linux and Bottlerocket.",
    ),
    6: Question("Is a group that is CREATE_FAILED deleted at the first try?", "It is."),
    7: Question(
        "Is the IAM policy in docs/permissions.md enough?", "It is. The simulator evaluates no policy."
    ),
    8: Question(
        "How long do a new template version, a new update and a new role take to show?",
        "Each shows at once. eksnodes waits 15 seconds for the first two, and two minutes for a role.",
    ),
    9: Question(
        "How do updateConfig, nodeRepairConfig and warmPoolConfig read back, and does an update merge them?",
        "They read back as sent. An update replaces the first two, and merges warmPoolConfig.",
    ),
    10: Question(
        "Does EKS put back the autoscaler's tags once they are removed? Is a volume with a size and no type "
        "refused?",
        "The tags stay off. The volume is refused.",
    ),
    11: Question("Can a group be created at a Kubernetes version older than its cluster's?", "It can."),
    12: Question(
        "Does an instance that is told to end go to a warm pool that reuses them? Does AZRebalance follow?",
        "It ends for good. AZRebalance then levels zones that differ by two.",
    ),
    13: Question("Does EKS call a group DEGRADED while the autoscaler's tags are off?", "It stays ACTIVE."),
}
