"""Links to a folder in the user's cache, which a command fills unless an earlier run has.

Usage: cached.py LINK COMMAND [INPUT...]

COMMAND is run by bash, and writes to the folder $out. The folder is keyed by the command, the content of the
INPUT files, the operating system and Python. LINK.done is touched whenever LINK moves, for make to watch.
"""

import fcntl
import hashlib
import os
import platform
import shutil
import subprocess
import sys
import time
from pathlib import Path

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute() / "eksnodes" / "tools"
SECONDS_KEPT_UNUSED = 30 * 24 * 3600


def key(command: str, inputs: list[Path]) -> str:
    system = [path for path in [Path("/etc/os-release")] if path.exists()]
    parts = [text.encode() for text in (command, platform.machine(), sys.version, sys.base_prefix)]
    parts += [path.read_bytes() for path in system + inputs]
    return hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in parts)).hexdigest()[:16]


def fill(folder: Path, command: str) -> None:
    """Builds in place, since virtual environments and conda's packages cannot be moved."""
    with (CACHE / f"{folder.name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / ".done").exists():
            print(f"out={folder}; {command}", flush=True)
            remove(folder)
            folder.mkdir()
            environment = os.environ | {"out": str(folder)}
            if status := subprocess.call(["bash", "-euo", "pipefail", "-c", command], env=environment):
                sys.exit(status)
        (folder / ".done").touch()


def remove(path: Path) -> None:
    if path.is_symlink() or path.is_file():
        path.unlink()
    elif path.exists():
        shutil.rmtree(path)


def drop_unused(name: str) -> None:
    for done in CACHE.glob(f"{name}.*/.done"):
        if time.time() - done.stat().st_mtime > SECONDS_KEPT_UNUSED:
            done.unlink()
            remove(done.parent)


def main() -> None:
    link, command, inputs = Path(sys.argv[1]), sys.argv[2], [Path(name) for name in sys.argv[3:]]
    folder = CACHE / f"{link.name}.{key(command, inputs)}"
    CACHE.mkdir(parents=True, exist_ok=True)
    fill(folder, command)
    drop_unused(link.name)

    stamp = link.with_name(f"{link.name}.done")
    if not (link.is_symlink() and link.readlink() == folder and stamp.exists()):
        link.parent.mkdir(parents=True, exist_ok=True)
        remove(link)
        link.symlink_to(folder)
        stamp.touch()


if __name__ == "__main__":
    main()
