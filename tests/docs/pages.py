"""Runs the samples of a page of the docs, in a folder that has what the page takes for granted."""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
import textwrap
import time
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
# Buckets have tests of their own, so here they are folders.
STAND_INS = {"gs://": "gs/", "s3://": "s3/"}


def blocks(page, language):
    found = re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    return [replaced(block, STAND_INS) for block in found]


def replaced(text, changes):
    for old, new in changes.items():
        text = text.replace(old, new)
    return text


class Folder:
    def __init__(self, path):
        self.path = path
        tools = [installed("BINARY").parent, Path(sys.executable).parent, installed("SERVERS", "bin")]
        self.settings = {"PATH": os.pathsep.join(map(str, [*tools, os.environ["PATH"]])), "NO_PROXY": "*"}

    def start(self, script, **options):
        return subprocess.Popen(
            ["bash", "-ec", script], cwd=self.path, env=os.environ | self.settings, **options
        )

    def write(self, name, text):
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        (self.path / name).write_text(textwrap.dedent(text))

    def copy_example(self, name, to="."):
        """Its crates stay where they are, and so are built already."""
        example = ROOT / "examples" / name
        skipped = shutil.ignore_patterns("modules", ".wadi", "out", "build")
        shutil.copytree(example, self.path / to, ignore=skipped, dirs_exist_ok=True)
        (self.path / to / "modules").symlink_to(example / "modules")
        manifest = self.path / to / "wadi.toml"
        manifest.write_text(manifest.read_text().replace("../..", str(ROOT)))

    def sh(self, script):
        """All that it prints."""
        shell = self.start(script, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        said, _ = shell.communicate()
        assert shell.returncode == 0, said
        return said

    def run(self, arguments):
        return json.loads(self.sh(f"wadi run --format json {arguments} 2>log || {{ cat log; false; }}"))

    @contextmanager
    def serving(self, command, port):
        with self.start(f"exec {command}") as server:
            try:
                while not is_listening(port):
                    assert server.poll() is None, command
                    time.sleep(0.1)
                yield
            finally:
                # MLflow now and then misses a signal.
                while server.poll() is None:
                    server.terminate()
                    time.sleep(0.5)


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def installed(variable, path=""):
    """`scripts/test` sets these."""
    return Path(os.environ[f"WADI_TEST_{variable}"], path)
