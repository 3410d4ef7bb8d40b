"""Writes the Java or the .NET SDK with `pulumi package gen-sdk`, and reaches no other machine.

Usage: gen_hosted_sdk.py SCHEMA java|dotnet OUT_DIR
"""

import json
import os
import shutil
import struct
import subprocess
import sys
import tempfile
import threading
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any


def blank_png() -> bytes:
    """One transparent pixel."""
    chunks = [b"IHDR" + struct.pack(">2I5B", 1, 1, 8, 6, 0, 0, 0), b"IDAT" + zlib.compress(bytes(5)), b"IEND"]
    framed = (struct.pack(f">I{len(chunk)}sI", len(chunk) - 4, chunk, zlib.crc32(chunk)) for chunk in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


class Logo(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self.send_response_only(200)
        self.end_headers()
        self.wfile.write(blank_png())


@contextmanager
def logo_url() -> Iterator[str]:
    """The .NET generator downloads the schema's logo, or Pulumi's own if the schema has none."""
    with HTTPServer(("127.0.0.1", 0), Logo) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/logo.png"
        finally:
            server.shutdown()


def generate(schema: dict[str, Any], language: str, out: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch, logo_url() as logo:
        Path(scratch, "schema.json").write_text(json.dumps(schema | {"logoUrl": logo}))
        environment = {name: value for name, value in os.environ.items() if not name.startswith("PULUMI_")}
        environment |= {
            "PULUMI_HOME": f"{scratch}/home",
            "PULUMI_BACKEND_URL": f"file://{scratch}",
            "PULUMI_SKIP_UPDATE_CHECK": "true",
            "PULUMI_DISABLE_REGISTRY_RESOLVE": "true",
            "PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION": "true",
        }
        command = ["pulumi", "package", "gen-sdk", "./schema.json", "--language", language, "--out", "sdks"]
        subprocess.run(command, cwd=scratch, env=environment, check=True)
        shutil.copytree(Path(scratch, "sdks", language), out)


def name_the_plugin(schema: dict[str, Any], sdk: Path) -> None:
    """Java's host reads this file to learn which plugin a program needs. Only a Gradle build writes it."""
    [version] = sdk.glob("src/main/resources/**/version.txt")
    plugin = {"resource": True, "name": schema["name"], "version": schema["version"]}
    if "pluginDownloadURL" in schema:
        plugin["server"] = schema["pluginDownloadURL"]
    version.with_name("plugin.json").write_text(json.dumps(plugin))


def main() -> None:
    schema, language, out = json.loads(Path(sys.argv[1]).read_text()), sys.argv[2], Path(sys.argv[3])
    generate(schema, language, out)
    if language == "java":
        name_the_plugin(schema, out)


if __name__ == "__main__":
    main()
