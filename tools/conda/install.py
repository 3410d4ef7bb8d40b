"""Installs packages from conda-forge into a folder, with neither root nor conda.

Usage: install.py LIST FOLDER

LIST has one package a line, and comments after #. Downloads are kept in the user's cache folder.
"""

import asyncio
import os
import sys
from pathlib import Path

import rattler

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "eksnodes" / "conda"


async def install(packages: list[str], folder: Path) -> None:
    records = await rattler.solve(
        ["conda-forge"],
        packages,
        gateway=rattler.Gateway(cache_dir=CACHE / "repodata"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, folder, cache_dir=CACHE / "packages", show_progress=False)


def main() -> None:
    lines = [line.partition("#")[0].strip() for line in Path(sys.argv[1]).read_text().splitlines()]
    CACHE.mkdir(parents=True, exist_ok=True)
    asyncio.run(install([line for line in lines if line], Path(sys.argv[2]).resolve()))
    # Now and then, Python crashes as it shuts down beside rattler's threads.
    os._exit(0)


if __name__ == "__main__":
    main()
