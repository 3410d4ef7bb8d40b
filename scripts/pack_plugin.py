"""Packs the plugin that was built for this machine, under the name that Pulumi gives such an archive."""

import argparse
import json
import platform
import sys
import tarfile
from pathlib import Path

NAME = "pulumi-resource-eksnodes"
ARCHITECTURES = {"x86_64": "amd64", "amd64": "amd64", "aarch64": "arm64", "arm64": "arm64"}


def add(archive: tarfile.TarFile, file: Path, name: str, mode: int) -> None:
    """Adds a file at the root, without its owner or the permissions that it has here."""
    entry = tarfile.TarInfo(name)
    entry.size, entry.mtime, entry.mode = file.stat().st_size, int(file.stat().st_mtime), mode
    with file.open("rb") as content:
        archive.addfile(entry, content)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("built", type=Path, help="the folder that cargo wrote the plugin to")
    parser.add_argument("schema", type=Path, help="as host_schema.py has written it")
    parser.add_argument("out", type=Path, help="the folder for the archive")
    parser.add_argument("--fast", action="store_true", help="hardly compress, for a large debug build")
    arguments = parser.parse_args()

    system, machine = platform.system().lower(), platform.machine().lower()
    if system not in ("linux", "darwin", "windows") or machine not in ARCHITECTURES:
        sys.exit(f"Pulumi has no plugins for {system} on {machine}.")
    plugin = arguments.built / (f"{NAME}.exe" if system == "windows" else NAME)
    if not plugin.is_file():
        sys.exit(f"{plugin} is missing: build it first.")

    arguments.out.mkdir(parents=True, exist_ok=True)
    version = json.loads(arguments.schema.read_bytes())["version"]
    path = arguments.out / f"{NAME}-v{version}-{system}-{ARCHITECTURES[machine]}.tar.gz"
    with tarfile.open(path, "w:gz", compresslevel=1 if arguments.fast else 9) as archive:
        add(archive, plugin, plugin.name, 0o755)
        add(archive, arguments.schema, f"{NAME}.json", 0o644)
        add(archive, Path(__file__).parent.parent / "LICENSE", "LICENSE", 0o644)


if __name__ == "__main__":
    main()
