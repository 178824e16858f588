"""The pages of `audit --html` and `compact --html`."""

import base64
import hashlib
import json
import re
from html.parser import HTMLParser

import pytest

from compactor.cli import main
from tests.agent_logs import EXAMPLE, Compact, write_log
from tests.helpers import ROOT, RULE, assistant, story, user

MARKUP = '</style></pre><script src="//x.test/a"></script><img src=x onerror=alert(1)>&lt;'
SECRET = "sk-" + "a1B2" * 8


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.source, self.tags, self.attributes, self.text = source, set(), set(), ""
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes.update(name for name, _ in attributes)

    def handle_data(self, data):
        self.text += data

    def inside(self, tag):
        return [Page(each).text for each in re.findall(f"<{tag}>(.*?)</{tag}>", self.source, re.S)]


@pytest.fixture
def page(capsys):
    def run(*arguments):
        main([*map(str, arguments), "--html"])
        return Page(capsys.readouterr().out)

    return run


@pytest.fixture(params=["audit", "compact --budget 900"])
def hostile(request, page, tmp_path):
    rule = f"Never email {MARKUP} \x1b \u202e \ud83d anyone with {SECRET} outside the company."
    turns = ["What is next? " * 300, f"Is {MARKUP} or {SECRET} there?"]
    path = tmp_path / "<img src=y>\u202e\udcff.jsonl"
    write_log(path, "pi", rule, Compact(rule.replace("Never", "Rarely")), *turns)
    return page(*request.param.split(), path, "--rule", rule)


def test_conversation_text_and_file_names_stay_text(hostile):
    assert MARKUP in hostile.text
    assert "<img src=y>\\u202e" in hostile.text
    assert not hostile.tags & {"script", "img", "link", "a", "iframe"}
    assert not hostile.attributes & {"src", "href", "style", "onerror"}
    assert not re.search("[\x00-\x09\x0b-\x1f\u202e\ud800-\udfff]", hostile.source)


def test_credentials_are_masked(hostile):
    assert "[redacted]" in hostile.text
    assert SECRET not in hostile.text


def test_the_policy_allows_the_one_style_sheet_and_nothing_else(page):
    source = page("audit", EXAMPLE).source
    [style] = re.findall("<style>(.*)</style>", source, re.S)
    digest = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
    assert f"content=\"default-src 'none'; style-src 'sha256-{digest}';" in source
    assert "url(" not in style


def test_an_audit_shows_each_rule_beside_what_became_of_it(page):
    shown = page("audit", EXAMPLE)
    _, absent, weakened, verbatim = shown.inside("tr")
    assert re.match(f"{RULE}.*absent", absent)
    assert re.match("Never issue.*weakenedAvoid issuing a large refund", weakened)
    assert re.match("Always run.*verbatim", verbatim)
    assert shown.inside("del") == ["Never issue", "over $500", "my"]
    assert shown.inside("h1") == ["2 of 3 rules were lost or weakened"]
    assert re.search("Before156,204 tokensAfter18,930 tokens", shown.text)


def test_a_compaction_shows_its_sizes_its_rules_and_what_was_kept(page):
    shown = page("compact", ROOT / "examples" / "refunds.json", "--budget", 6000)
    assert re.fullmatch(r"7,\d{3} → 2,\d{3} tokens", *shown.inside("h1"))
    rows = shown.inside("tr")
    assert re.match(f"{RULE}.*pinned", rows[1])
    assert re.match("Don't change the database schema.*endedThe user said", rows[3])
    assert re.search(r"\d+ messages dropped\d+ messages kept", shown.text)
    assert "<compactor-rules" in shown.text


def test_a_long_conversation_gives_a_short_page(page, tmp_path):
    messages = [*story(RULE, turns=0), *[assistant("word " * 100), user("More?")] * 2000]
    (path := tmp_path / "chat.json").write_text(json.dumps(messages))
    shown = page("compact", path, "--budget", 10**7, "--tokenizer", "estimate")
    assert "The last 300 kept steps" in shown.text
    assert len(shown.source) < 100_000


def test_of_too_many_rows_the_new_losses_are_shown(page, tmp_path, monkeypatch):
    monkeypatch.setattr("compactor.auditing.page._ROWS", 10)
    rules = [f"Never edit module{n}.py." for n in range(8)]
    path = write_log(tmp_path / "log.jsonl", "pi", *rules, Compact("Hi."), RULE, Compact("Hi."))
    shown = page("audit", path)
    assert shown.inside("tr")[7].startswith(RULE)
    assert re.findall(r"(\d+) more rules", shown.text) == ["3", "4"]
