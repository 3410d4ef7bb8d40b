"""Copies the schema, with the addresses that a release is hosted at. The SDKs take them from there."""

import argparse
import json
import re
from pathlib import Path
from typing import Any

SOURCE = Path(__file__).parent.parent / "sdk-gen" / "schema.json"
PLACEHOLDER = "example.com/eksnodes"
INSTALLING_BY_HAND = re.compile(r"Pulumi cannot download the plugin.*?```\n\nThen (\w)", re.DOTALL)


def download_url(text: str) -> str:
    url = text.strip().rstrip("/")
    if url and not re.fullmatch(
        r"https?://[^\s/\"'\\?#@]+(/[^\s\"'\\?#]*)?|github://[\w.:-]+(/[\w.-]+){1,2}", url
    ):
        raise argparse.ArgumentTypeError(
            "DOWNLOAD_URL must be a web folder with no query or password, "
            "such as https://downloads.acme.com/eksnodes, or github://api.github.com/OWNER/REPOSITORY."
        )
    if url.startswith("github://") and "." not in url.split("/")[2]:
        raise argparse.ArgumentTypeError(
            "DOWNLOAD_URL lacks a host. Write github://api.github.com/OWNER/REPOSITORY."
        )
    return url


def repository(text: str) -> str:
    """Takes what `git clone` takes, and gives the form that starts a Go module's name."""
    address = re.sub(r"^(ssh://[^/]+):\d+/", r"\1/", text.strip())
    found = re.fullmatch(
        r"(?:\w+://)?(?:[\w.-]+@)?([\w-]+(?:\.[\w-]+)+)(?:/|:(?!\d+/))([\w.~/-]+?)(?:\.git)?/*", address
    )
    if text.strip() and not found:
        raise argparse.ArgumentTypeError(
            "REPOSITORY must be a host and a path with no port, such as github.com/acme/eksnodes."
        )
    return f"{found[1].lower()}/{found[2]}" if found else ""


def hosted(text: str, url: str, repository: str) -> dict[str, Any]:
    # The module's name is in the examples and the READMEs too.
    schema: dict[str, Any] = json.loads(text.replace(PLACEHOLDER, repository or PLACEHOLDER))
    if repository:
        schema["repository"] = f"https://{repository}"
    if url:
        schema["pluginDownloadURL"] = url
        for settings in schema["language"].values():
            settings["readme"] = INSTALLING_BY_HAND.sub(
                lambda old: f"Pulumi downloads the plugin by itself. {old[1].upper()}", settings["readme"]
            )
    return schema


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--download-url", type=download_url, default="")
    parser.add_argument("--repository", type=repository, default="")
    arguments = parser.parse_args()

    schema = hosted(SOURCE.read_text(encoding="utf-8"), arguments.download_url, arguments.repository)
    content = (json.dumps(schema, indent=2, ensure_ascii=False) + "\n").encode()
    # Only when it differs, so that make seldom rebuilds the SDKs.
    if not arguments.out.exists() or arguments.out.read_bytes() != content:
        arguments.out.parent.mkdir(parents=True, exist_ok=True)
        arguments.out.write_bytes(content)


if __name__ == "__main__":
    main()
