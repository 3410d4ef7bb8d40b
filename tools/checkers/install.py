"""Unpacks cloud-init and systemd, which check rendered user data, into a folder, without root.

Usage: install.py FOLDER

They are not installed, so none of their services can start. Downloads are kept in the user's cache folder.
"""

import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "eksnodes" / "checkers"

# The machine's own sources, with none of its state and none of the hooks that tidy that state.
APT_CONFIG = """
Dir::State::Lists "{folder}/lists";
Dir::Cache "{folder}";
Debug::NoLocking "true";
APT::Sandbox::User "root";
Acquire::Languages "none";
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
"""


def download_debian_packages(destination: Path) -> None:
    with tempfile.TemporaryDirectory(dir=destination.parent) as scratch:
        folder = Path(scratch)
        archives = folder / "archives"
        (archives / "partial").mkdir(parents=True)
        (folder / "lists" / "partial").mkdir(parents=True)
        config = folder / "apt.conf"
        config.write_text(APT_CONFIG.format(folder=folder))

        def apt(*arguments: str) -> None:
            subprocess.run(["apt-get", "-qq", "-c", config, *arguments], cwd=archives, check=True)

        apt("update")
        # systemd comes with the libraries that this machine lacks; cloud-init's come from PyPI.
        apt("install", "--download-only", "--reinstall", "--no-install-recommends", "systemd")
        # ucf is a long and ordinary shell script, to measure with.
        apt("download", "cloud-init", "libsystemd-shared", "ucf")
        archives.rename(destination)


def install_debian_packages(folder: Path) -> None:
    if not shutil.which("apt-get"):
        sys.exit("The tests of user data take cloud-init and systemd from apt: run them on Debian or Ubuntu.")
    release = Path("/etc/os-release").read_bytes() + Path(__file__).read_bytes()
    downloads = CACHE / f"debian-{hashlib.sha256(release).hexdigest()[:12]}"
    if not downloads.exists():
        download_debian_packages(downloads)
    for package in sorted(downloads.glob("*.deb")):
        subprocess.run(["dpkg", "-x", package, folder], check=True)


def main() -> None:
    folder = Path(sys.argv[1]).resolve()
    folder.mkdir(parents=True, exist_ok=True)
    CACHE.mkdir(parents=True, exist_ok=True)
    install_debian_packages(folder)


if __name__ == "__main__":
    main()
