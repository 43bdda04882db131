"""The docs' programs, and that no page's samples are left out."""

import re
import subprocess

from pages import ROOT, Folder, blocks, installed

# Each with what runs it, which would take too long here.
ELSEWHERE = {
    ("docs/clusters.md", "python"): "host/python/tests/test_clusters.py",
    ("docs/package.md", "sh"): "tests/install.sh",
    ("docs/performance.md", "sh"): "nothing: these are the benchmark",
    ("docs/playground.md", "sh"): "host/playground/web/tests",
}


def test_package(tmp_path, monkeypatch):
    folder = Folder(tmp_path)
    folder.copy_example("absenteeism", "examples/absenteeism")
    (tmp_path / "examples/python").symlink_to(ROOT / "examples/python")
    monkeypatch.chdir(tmp_path)
    names = {}
    for block, name in zip(blocks("docs/package.md", "python"), ["spend_z", "predicted"], strict=True):
        body, last = block.strip().rsplit("\n", 1)
        exec(body, names)
        assert name in eval(last, names)


def test_library(tmp_path):
    program = "".join((ROOT / "tests/docs/library.rs").read_text().split())
    for page in ("docs/library.md", "docs/runs.md", "docs/storage.md"):
        for block in (block for block in blocks(page, "rust") if "#[node" not in block):
            assert "".join(block.split()) in program, page
    folder = Folder(tmp_path)
    folder.sh(f"wadi build {ROOT}/examples/marketing/modules/features -o build/features.wasm")
    assert "spend_z" in folder.sh(str(installed("BINARY").with_name("examples") / "docs-library"))
    assert (tmp_path / "out/2024-01-31.csv").read_text() == "customer;amount_z\nann;-1.0\nbo;0.0\ncy;1.0\n"


def test_each_page_with_samples_has_a_test():
    tests = "".join(path.read_text() for path in (ROOT / "tests/docs").glob("test_*.py"))
    for page in subprocess.check_output(["git", "ls-files", "*.md"], cwd=ROOT, text=True).split():
        for language in ("sh", "rust", "python", "js", "sql"):
            is_named = re.search(rf'"{page}"', tests)
            assert not blocks(page, language) or is_named or (page, language) in ELSEWHERE, (page, language)
