"""The examples in the docs run, and their links lead somewhere."""

import doctest
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from stream_nb.settings import Settings, load_settings
from tests.command import write_lines
from tests.streams import make_events, write_table

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def pages_with(text):
    return pytest.mark.parametrize("page", [p for p in PAGES if text in p.read_text()], ids=lambda p: p.name)


@pages_with(">>> ")
def test_python_examples(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    examples = doctest.DocTestParser().get_doctest("\n".join(blocks(page, "python")), {}, page.name, None, 0)
    failed, attempted = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE).run(examples)
    assert attempted
    assert not failed


@pages_with("\n$ ")
def test_commands_that_need_no_broker(page, tmp_path):
    shutil.copytree(ROOT / "docs" / "examples", tmp_path / "docs" / "examples")
    for seed, name in enumerate(["events.csv", "monday.csv", "tuesday.csv"]):
        write_table(tmp_path / name, make_events(200, seed))
    write_lines(tmp_path / "events.jsonl", make_events(200))
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    for command in re.findall(r"^\$ ((?:stream-nb|python) (?:.*\\\n)*.*)", page.read_text(), re.MULTILINE):
        if "kafka://" not in command:
            done = subprocess.run(command, shell=True, cwd=tmp_path, env=environment, capture_output=True)
            assert done.returncode == 0, (command, done.stderr)


@pages_with("```toml")
def test_configs_are_valid(page, tmp_path):
    for config in blocks(page, "toml"):
        (tmp_path / "c.toml").write_text(config)
        assert load_settings({"sources": ["-"]}, tmp_path / "c.toml") != load_settings({"sources": ["-"]})


@pages_with("](")
def test_links(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]


def test_every_setting_is_documented():
    text = (ROOT / "docs" / "configuration.md").read_text()
    assert [name for name in Settings.model_fields if not re.search(rf"`\[?{name}\]?`", text)] == []
