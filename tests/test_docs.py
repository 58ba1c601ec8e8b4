"""Every example in the docs runs, in order, in a folder of its own page."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(sh|python|toml)\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", [page for page in PAGES if BLOCK.search(page.read_text())], ids=lambda page: page.name)
def test_examples_run(page, here):
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    for language, text in BLOCK.findall(page.read_text()):
        named = re.match(r"# (\w+\.(?:py|toml))\n", text)
        assert named or language != "toml", "a TOML example needs a file name"
        path = here / (named[1] if named else f"example.{language}")
        path.write_text(text)
        if not named:
            program = ["bash", "-e"] if language == "sh" else [sys.executable]
            finished = subprocess.run([*program, path], env=environment, capture_output=True, text=True, timeout=200)
            assert finished.returncode == 0, f"{text}\n{finished.stdout}\n{finished.stderr}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
