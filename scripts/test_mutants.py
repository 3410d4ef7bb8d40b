"""Puts known faults back into a copy of the source, one at a time. A search must catch each.

Usage: test_mutants.py SCRATCH_FOLDER SEARCH...
"""

import os
import re
import shutil
import subprocess
import sys
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
DRAIN = "provider/model/src/plan/drain"
LIFECYCLE = "provider/model/src/lifecycle"
# The copy shares the real tree's dependencies. Another profile keeps its own crates apart from the real ones.
SETTINGS = {"CARGO_PROFILE_DEV_DEBUG": "false", "RUSTC_WORKSPACE_WRAPPER": ""}


@dataclass(frozen=True)
class Mutant:
    fault: str
    file: str
    fix: str
    instead: str


@dataclass(frozen=True)
class Search:
    cargo_test: str
    histories: int
    mutants: list[Mutant]


OF_THE_DRAIN = [
    Mutant(
        "A pod that has gone is taken to have moved",
        f"{DRAIN}/rounds/mod.rs",
        "self.are_nodes_empty(now) && self.view.not_back().next().is_none()",
        "self.are_nodes_empty(now)",
    ),
    Mutant(
        "With no other node, the pods are taken to have nowhere to go",
        f"{DRAIN}/last_nodes.rs",
        "!neighbours.has_auto_mode\n",
        "true || !neighbours.has_auto_mode\n",
    ),
    Mutant(
        "An error at the first contact switches the drain off",
        "provider/drain/src/drain.rs",
        "if self.contact == Contact::Untried {",
        "if self.contact == Contact::Untried && self.backend.connect().await.is_err() {"
        "self.contact = Contact::DoneWithout } else if self.contact == Contact::Untried {",
    ),
    Mutant(
        "A shrink that cannot end its instances lets AWS choose",
        "provider/drain/src/shrink.rs",
        "self.end(&mut shrink, &chosen).await.map_err(|fault| unfinished(&fault.message))?;",
        "if self.end(&mut shrink, &chosen).await.is_err() { return Ok(()) }",
    ),
    Mutant(
        "A pod that was never made is taken for a scale-down",
        f"{DRAIN}/workloads.rs",
        "self.headcount(workload).min(wanted.unwrap_or(usize::MAX))",
        "self.headcount(workload).min(self.get(workload).map_or(0, |peers| peers.live().count()))",
    ),
    Mutant(
        "A second run counts the Ready pods afresh",
        f"{DRAIN}/view.rs",
        "self.workloads.raise(workload, count);",
        "",
    ),
]

OF_THE_LIFECYCLE = [
    Mutant(
        "A process that has seen no Check takes the run for a destroy",
        f"{LIFECYCLE}/delete.rs",
        "(None, DeleteReason::Replaced) => {",
        "(None, DeleteReason::Replaced) if !resources.has_a_program() => None,"
        "(None, DeleteReason::Replaced) => {",
    ),
    Mutant(
        "A rollout forgets the roll that an earlier run left going",
        f"{LIFECYCLE}/rollout.rs",
        "members.filter(|group| is_busy(group)).collect()",
        "members.take(0).collect()",
    ),
    Mutant(
        "A rollout forgets that a canary's pods have yet to move",
        "provider/plugin/src/handlers/update.rs",
        "live.state.taking_over && self.operation.may_call_kubernetes()",
        "false",
    ),
]

SEARCHES = {
    "drain": Search("-p eksnodes-drain --test in_memory", 400, OF_THE_DRAIN),
    "lifecycle": Search("--workspace --test grpc", 200, OF_THE_LIFECYCLE),
}


def catch(search: Search, mutant: Mutant, copy: Path) -> str | None:
    """What the search says of the mutant, or None if it passes."""
    source = (ROOT / mutant.file).read_text()
    if mutant.fix not in source:
        sys.exit(f"{mutant.file} has changed. Rewrite the mutant: {mutant.fault}.")
    (copy / mutant.file).write_text(source.replace(mutant.fix, mutant.instead))
    command = ["cargo", "test", *search.cargo_test.split(), "--", "--ignored", "--nocapture", "search::"]
    environment = os.environ | SETTINGS | {"EKSNODES_HISTORIES": str(search.histories)}
    run = subprocess.run(command, cwd=copy, env=environment, capture_output=True, text=True, check=False)
    (copy / mutant.file).write_text(source)
    if run.returncode == 0:
        return None
    output = run.stdout + run.stderr
    counts = re.search(r"(\d+) broke an invariant", output)
    invariants = Counter(re.findall(r"broke invariant (\d)", output))
    if not counts or not invariants:
        sys.exit(output)
    [(invariant, _)] = invariants.most_common(1)
    return f"{counts[1]} of {search.histories} histories fail, mostly on invariant {invariant}"


def main() -> None:
    copy = Path(sys.argv[1]).resolve()
    for folder in ["bench", "docs", "proto", "provider", "sdk-gen"]:
        shutil.rmtree(copy / folder, ignore_errors=True)
        shutil.copytree(ROOT / folder, copy / folder, copy_function=shutil.copy)
    for file in ["Cargo.toml", "Cargo.lock", "README.md"]:
        shutil.copy(ROOT / file, copy)

    survivors = 0
    for search in (SEARCHES[name] for name in sys.argv[2:]):
        for mutant in search.mutants:
            verdict = catch(search, mutant, copy)
            print(f"{mutant.fault}: {verdict or 'NOT CAUGHT'}.", flush=True)
            survivors += verdict is None
    sys.exit(survivors > 0)


if __name__ == "__main__":
    main()
