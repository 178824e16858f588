"""Every example in the README and in docs/ runs."""

import re
import shlex
import shutil

import pytest

from compactor import compact, load
from compactor.cli import main
from tests.helpers import ROOT, own_message

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
ADAPTER_PAGES = sorted((ROOT / "docs" / "integrations").glob("*.md"))
"""Their examples need a framework, and run in tests/integrations/."""


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


@pytest.fixture(autouse=True)
def _beside_the_examples(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.name)
def test_python_examples(page):
    exec("\n".join(blocks(page, "python")), {})


def commands(page):
    parts = (part for block in blocks(page, "sh") for part in re.split(r"\n| && ", block))
    return [part for part in parts if part.startswith("compactor ")]


@pytest.mark.parametrize("page", [p for p in PAGES if commands(p)], ids=lambda p: p.name)
def test_commands(page):
    for command in commands(page):
        assert main(shlex.split(command)[1:]) == 0


def test_the_readme_shows_what_its_command_prints(capsys):
    main(shlex.split(commands(PAGES[0])[0])[1:])
    assert capsys.readouterr().err == blocks(PAGES[0], "text")[0]


def test_the_header_page_shows_the_real_message():
    result = compact(load("examples/refunds.json").messages, 6000)
    assert own_message(result.messages) + "\n" == blocks(ROOT / "docs" / "header.md", "text")[0]


def test_ci_runs_the_readmes_test_command():
    assert blocks(PAGES[0], "sh")[1].strip() in (ROOT / ".ci" / "run").read_text(encoding="utf-8")


@pytest.mark.parametrize("page", PAGES + ADAPTER_PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\(([\w./-]+)[#)]", page.read_text(encoding="utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []
