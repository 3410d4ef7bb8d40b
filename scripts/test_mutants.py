"""Puts known faults back into a copy of the source, one at a time. The drain's search must catch each.

Usage: test_mutants.py SCRATCH_FOLDER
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
SEARCH = ["cargo", "test", "-p", "eksnodes-drain", "--test", "in_memory", "search::some_hundreds"]


@dataclass(frozen=True)
class Mutant:
    fault: str
    file: str
    fix: str
    instead: str


MUTANTS = [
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


def catch(mutant: Mutant, copy: Path) -> str | None:
    """What the search says of the mutant, or None if it passes."""
    source = (ROOT / mutant.file).read_text()
    if mutant.fix not in source:
        sys.exit(f"{mutant.file} has changed. Rewrite the mutant: {mutant.fault}.")
    (copy / mutant.file).write_text(source.replace(mutant.fix, mutant.instead))
    environment = os.environ | {"CARGO_TARGET_DIR": str(copy / "target"), "RUSTC_WORKSPACE_WRAPPER": ""}
    run = subprocess.run(SEARCH, cwd=copy, env=environment, capture_output=True, text=True, check=False)
    (copy / mutant.file).write_text(source)
    if run.returncode == 0:
        return None
    counts = re.search(r"(\d+) histories made \d+ evictions, and (\d+) broke", run.stdout)
    if not counts:
        sys.exit(run.stdout + run.stderr)
    invariants = Counter(re.findall(r"broke invariant (\d)", run.stdout))
    return f"{counts[2]} of {counts[1]} histories fail, mostly on invariant {invariants.most_common(1)[0][0]}"


def main() -> None:
    copy = Path(sys.argv[1]).resolve()
    for folder in ["bench", "proto", "provider", "sdk-gen"]:
        shutil.rmtree(copy / folder, ignore_errors=True)
        shutil.copytree(ROOT / folder, copy / folder, copy_function=shutil.copy)
    for file in ["Cargo.toml", "Cargo.lock"]:
        shutil.copy(ROOT / file, copy)

    survivors = 0
    for mutant in MUTANTS:
        verdict = catch(mutant, copy)
        print(f"{mutant.fault}: {verdict or 'NOT CAUGHT'}.", flush=True)
        survivors += verdict is None
    sys.exit(survivors > 0)


if __name__ == "__main__":
    main()
