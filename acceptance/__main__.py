"""`run` asks, runs, reports and cleans up. `clean` clears up after a run that was killed."""

import argparse
import signal
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from botocore.exceptions import BotoCoreError, ClientError

from . import sweep
from .account import INSTANCE_TYPE, MARK, Account, Failed
from .kubernetes import Kubernetes
from .probes import Probes
from .questions import QUESTIONS
from .report import Report
from .stack import Plugin, Stack
from .steps import Steps

PARTS = ["steps", *map(str, QUESTIONS)]
# A reply that lacks what was expected of it is a finding too, and must not cost the rest of the run.
FAILURES = (Failed, BotoCoreError, ClientError, OSError, LookupError)


def say(text: str) -> None:
    # A closed pipe or terminal must not keep the run from cleaning up.
    with suppress(OSError):
        print(text, flush=True)


def is_confirmed(account: Account, plan: str) -> bool:
    say(f"Account: {account.id}\nRegion:  {account.region}\nCluster: {account.cluster_name}\n\n{plan}\n")
    say("To go on, type the cluster's name:")
    if sys.stdin.readline().strip() != account.cluster_name:
        say("Not confirmed. Nothing was changed.")
        return False
    return True


def take_steps(steps: Steps, report: Report) -> None:
    report.steps = dict.fromkeys(steps.all(), ("not run", ""))
    for title, step in steps.all().items():
        say(f"{title}...")
        try:
            report.steps[title] = ("passed", step())
        except FAILURES as failure:
            report.steps[title] = ("FAILED", str(failure))
            say(f"  failed: {failure}")
            return


def ask(probes: Probes, numbers: list[int], report: Report) -> None:
    report.answers.update(dict.fromkeys(numbers, "The run was stopped first."))
    for number, probe in probes.all().items():
        if number in numbers:
            say(f"Question {number}...")
            try:
                report.answers[number] = probe()
            except FAILURES as failure:
                report.answers[number] = f"{type(failure).__name__}: {failure}"
                say(f"  not answered: {failure}")


def remove(leftovers: sweep.Leftovers) -> None:
    leftovers.delete()
    say(f"Cleaned up: {len(leftovers.names())} things were deleted.")


def cautions(account: Account, subnets: list[str]) -> str:
    lines = [f"The nodes go into {', '.join(account.subnets)}."]
    if not subnets:
        lines.append("Those are the cluster's own subnets. If nodes cannot join from them, set SUBNETS.")
    if account.uses_config_map() and not account.has_a_group_with_the_role():
        lines.append(
            "WARNING: no managed group uses NODE_ROLE, so EKS will remove it from aws-auth at the end.\n"
            "That cuts off any self-managed or Karpenter nodes that have this role. If so, use another role."
        )
    return "\n".join(lines)


def search(account: Account, run: str = "") -> sweep.Leftovers:
    leftovers = sweep.find(account, run)
    for warning in leftovers.unseen:
        say(warning)
    return leftovers


def run(arguments: argparse.Namespace) -> bool:
    if not arguments.node_role.startswith("arn:"):
        raise Failed("NODE_ROLE must be the ARN of an IAM role that the cluster's nodes may use.")
    account = Account(arguments.cluster, arguments.node_role, arguments.subnets)
    kubernetes, parts = Kubernetes(account), arguments.parts or PARTS
    if "steps" in parts:
        try:
            kubernetes.select("/api/v1/namespaces", MARK)
        except OSError as error:
            raise Failed(
                f"The steps need to use the cluster's Kubernetes API as an administrator: {error}"
            ) from error
    plan = (
        f"A whole run takes about four hours and costs about one US dollar.\n"
        f"It starts up to twenty {INSTANCE_TYPE} nodes, which join this cluster with a taint.\n"
        "It also makes launch templates, two IAM roles and a namespace.\n"
        f"It tags them {MARK}={account.tags[MARK]}, and deletes them at the end."
    )
    if not is_confirmed(account, f"{plan}\n{cautions(account, arguments.subnets)}"):
        return False

    report, plugin = Report(account, arguments.version), Plugin(arguments.plugin.resolve(), arguments.version)
    try:
        with tempfile.TemporaryDirectory(prefix=f"{MARK}-") as scratch:

            def new_stack(name: str, **config: object) -> Stack:
                return Stack(account, plugin, Path(scratch, name), **config)

            if "steps" in parts:
                take_steps(Steps(account, kubernetes, new_stack("steps")), report)
            ask(Probes(account, new_stack), [int(part) for part in parts if part != "steps"], report)
    finally:
        try:
            arguments.report.parent.mkdir(parents=True, exist_ok=True)
            arguments.report.write_text(report.markdown())
            say(f"The report is in {arguments.report}.")
        finally:
            say("Deleting what this run made, which can take a while...")
            remove(search(account, account.run))
    say(f"{len(report.differences())} of {len(report.answers)} answers differ from the simulator's.")
    return not report.has_failures()


def clean(arguments: argparse.Namespace) -> bool:
    account = Account(arguments.cluster, "", [])
    leftovers = search(account)
    plan = "This deletes what acceptance runs have made, also for a run that is still going:\n  "
    if leftovers.names() and not is_confirmed(account, plan + "\n  ".join(leftovers.names())):
        return False
    remove(leftovers)
    if leftovers.unseen:
        raise Failed("not everything could be listed, so something may be left. Fix the errors above.")
    return True


def main() -> int:
    parser = argparse.ArgumentParser(prog="acceptance", description=__doc__)
    commands = parser.add_subparsers(required=True)
    running, cleaning = commands.add_parser("run"), commands.add_parser("clean")
    for command, action in ((running, run), (cleaning, clean)):
        command.add_argument("--cluster", required=True)
        command.set_defaults(action=action)
    running.add_argument("--node-role", required=True)
    running.add_argument("--subnets", nargs="*", default=[])
    running.add_argument("--parts", nargs="*", choices=PARTS)
    running.add_argument("--plugin", type=Path, required=True)
    running.add_argument("--version", required=True)
    running.add_argument("--report", type=Path, required=True)
    arguments = parser.parse_args()

    for ending in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, signal.default_int_handler)
    advice = f"If anything is left, `make clean-aws CLUSTER={arguments.cluster}` deletes it."
    try:
        return 0 if arguments.action(arguments) else 1
    except KeyboardInterrupt:
        print(f"Stopped. {advice}", file=sys.stderr)
    except FAILURES as failure:
        print(f"error: {failure}\n{advice}", file=sys.stderr)
    return 1


if __name__ == "__main__":
    sys.exit(main())
