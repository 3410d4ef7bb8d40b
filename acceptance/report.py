"""The report, which is meant to be shared and so names nothing of the account."""

import re
from dataclasses import dataclass, field
from datetime import date

from .account import Account
from .probes import Answer
from .questions import QUESTIONS

PRIVATE = {
    r"arn:[^\s'\"`,]+": "ARN",
    r"(?<!\d)\d{12}(?!\d)": "ACCOUNT",
    r"\b(?:A[KS]IA|AROA|AIDA)[A-Z0-9]{12,}": "KEY",
    r"\b(?:i|lt|sg|subnet|vpc|eni|vol|snap|rtb|nat)-[0-9a-f]{8,17}\b": "ID",
    r"https?://[^\s'\"`]+": "URL",
    r"\b(?:ip-\d+-\d+-\d+-\d+[\w.-]*|\d+\.\d+\.\d+\.\d+)": "ADDRESS",
    r"\b[\w-]+(?:\.[\w-]+)+\.(?:com|net|org|io|aws|cn|internal|local)\b(?!/[\w-])": "HOST",
    r"(?<![\w:])(?:[0-9a-f]{1,4}::?){2,7}[0-9a-f]{1,4}\b": "ADDRESS",
    r"(?<![\w.-])/(?:home|Users|root)/[^\s'\"`]+": "PATH",
    r"(?<=profile )`[^`]+`": "PROFILE",
    # The cluster's own workloads, as a drain names them.
    r"(?:(?<=budget )|(?<=budgets )|(?<=Held back: )|(?<=pod )|(?<=pods of )|(?<=last ))"
    r"(?:[\w.-]+/[\w.-]+(?:, | and )?)+": "WORKLOAD",
    # Such as the encoded reason for a denial, which holds the caller's name.
    r"[\w+=-]{100,}": "ENCODED",
}


def scrubbed(text: str, account: Account) -> str:
    for pattern, placeholder in PRIVATE.items():
        text = re.sub(pattern, placeholder, text)
    for name, placeholder in (
        (account.node_role.rpartition("/")[2], "ROLE"),
        (account.cluster_name, "CLUSTER"),
    ):
        text = re.sub(rf"(?<![^\W_]){re.escape(name)}(?![^\W_])", placeholder, text)
    return " ".join(text.split())


@dataclass
class Report:
    account: Account
    version: str
    # By title: a verdict, and what was seen.
    steps: dict[str, tuple[str, str]] = field(default_factory=dict)
    # A text says why there is no answer.
    answers: dict[int, Answer | str] = field(default_factory=dict)

    def has_failures(self) -> bool:
        return any(verdict != "passed" for verdict, _ in self.steps.values()) or any(
            isinstance(answer, str) for answer in self.answers.values()
        )

    def differences(self) -> list[int]:
        answers = sorted(self.answers.items())
        return [number for number, it in answers if isinstance(it, Answer) and not it.is_as_assumed]

    def markdown(self) -> str:
        differences = ", ".join(map(str, self.differences())) or "none"
        lines = [
            "# Acceptance run",
            "",
            f"eksnodes {self.version}, on Kubernetes {self.account.cluster['version']}, on {date.today()}.",
            f"Answers that differ from the simulator's: {differences}.",
        ]
        if self.steps:
            lines += ["", "## Steps", ""]
        for title, (verdict, seen) in self.steps.items():
            lines.append(f"- {title}: **{verdict}**. {scrubbed(seen, self.account)}".rstrip())
        for number, answer in sorted(self.answers.items()):
            if isinstance(answer, str):
                verdict, seen = "NOT ANSWERED", answer
            else:
                verdict, seen = "as assumed" if answer.is_as_assumed else "DIFFERS", answer.text
            lines += [
                "",
                f"## Question {number}: {verdict}",
                "",
                QUESTIONS[number].text,
                "",
                f"- The simulator assumes: {QUESTIONS[number].assumption}",
                f"- What happened: {scrubbed(seen, self.account)}",
            ]
        return "\n".join(lines) + "\n"
