"""Reads user data with other people's parsers. Runs none of it.

Usage: readers.py READER, with a JSON list of documents as input and a list of results as output.
"""

import gzip
import json
import sys
import tempfile
from collections.abc import Callable

import tomllib
import yaml
from cloudinit import handlers, helpers, user_data, util  # type: ignore[import-not-found]

GZIP = b"\x1f\x8b"
NODE_CONFIG = "application/node.eks.aws"


def mime(document: str) -> list[dict[str, object]]:
    """The parts as cloud-init would hand them to its handlers."""
    parts: list[dict[str, object]] = []

    def collect(_state: None, name: str, payload: str | bytes, headers: dict[str, str]) -> None:
        if headers["Content-Type"] == NODE_CONFIG and isinstance(payload, bytes) and payload[:2] == GZIP:
            payload = gzip.decompress(payload)  # as nodeadm does
        text = util.decode_binary(payload)
        part = {"name": name, "type": headers["Content-Type"], "text": text}
        if part["type"] == NODE_CONFIG:
            part["yaml"] = yaml.safe_load(text)
        elif part["type"] == "text/x-shellscript":
            part["text"] = util.dos2unix(text)
        parts.append(part)

    with tempfile.TemporaryDirectory() as folder:
        processor = user_data.UserDataProcessor(helpers.Paths({"cloud_dir": folder, "run_dir": folder}))
        handlers.walk(processor.process(document.encode()), collect, None)
    return parts


READERS: dict[str, Callable[[str], object]] = {"mime": mime, "toml": tomllib.loads}

if __name__ == "__main__":
    json.dump([READERS[sys.argv[1]](document) for document in json.load(sys.stdin)], sys.stdout)
