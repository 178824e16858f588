"""The bank's file."""

import json
import os

import pytest

from compactor import InvalidSettings, MemoryAgent
from tests.helpers import RULE, SAMPLES, call, tool_round, user

SAMPLE = SAMPLES / "memory-v1.json"
INSTALL = ("bash", {"command": "pip install torchh"})
NOTES = [
    "Failed: bash: pip install torchh -> ERROR: No matching distribution found for torchh",
    "Done: send_email: to=zoë@example.com -> Sent",
    "The staging database listens on port 5433.",
    "The build only passes with make -j1.",
]


def sample(**changes):
    return json.dumps({**json.loads(SAMPLE.read_bytes()), **changes})


def test_version_1_is_still_read():
    memory = MemoryAgent().load(SAMPLE)
    assert memory.notes() == NOTES
    again = tool_round("openai", [(*INSTALL, "")])[:-1]
    assert "already failed" in memory.observe([user("Carry on."), *again])


def test_what_is_loaded_is_saved_the_same(tmp_path):
    MemoryAgent().load(SAMPLE).save(tmp_path / "bank.json")
    assert json.loads((tmp_path / "bank.json").read_bytes()) == json.loads(SAMPLE.read_bytes())


def test_another_process_does_not_repeat_a_reminder(tmp_path):
    messages, memory = [user(RULE), user("Email it to jane@gmail.com.")], MemoryAgent()
    assert memory.observe(messages)
    memory.save(tmp_path / "bank.json")
    assert MemoryAgent().load(tmp_path / "bank.json").observe(messages) is None


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_bank_that_an_editor_saved_is_read(tmp_path, encoding):
    text = SAMPLE.read_text(encoding="utf-8").replace("\n", "\r\n")
    (tmp_path / "bank.json").write_bytes(text.encode(encoding))
    assert MemoryAgent().load(tmp_path / "bank.json").notes() == NOTES


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (None, "No such file"),
        ("", "empty"),
        (sample()[:200], "not valid JSON"),
        (sample() + sample(), "not a memory bank"),
        ('[{"role": "user", "content": "Hi."}]', "not a memory bank"),
        ('{"version": 1}', "not a memory bank"),
        ('{"format": "compactor-memory", "version": 1}', 'no "status"'),
        (sample(version=2, more=1), "version 2, and this release reads version 1"),
        (sample(version=True), '"version" must be'),
        (sample(rules=[RULE]), "damaged: rules"),
        (sample(entries=[{"id": 1, "kind": "rule", "text": RULE}]), "damaged: entries.0.kind"),
        (sample(status="x" * 3000), "damaged: status"),
        (sample(status="\ud800"), "damaged"),
        ("[" * 100_000, "nested"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_an_unusable_file_is_refused_with_its_cause(tmp_path, text, cause):
    path, memory = tmp_path / "bank.json", MemoryAgent().load(SAMPLE)
    if text is not None:
        path.write_text(text)
    with pytest.raises(InvalidSettings, match=f"bank.json: .*{cause}"):
        memory.load(path)
    assert memory.notes() == NOTES


def test_a_save_that_fails_leaves_the_old_file(tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError("No space left on device")

    path = tmp_path / "bank.json"
    MemoryAgent().load(SAMPLE).save(path)
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space"):
        MemoryAgent().save(path)
    assert list(tmp_path.iterdir()) == [path]
    assert MemoryAgent().load(path).notes() == NOTES


def test_failures_outlast_looking_in_a_bounded_bank(tmp_path):
    memory, messages = MemoryAgent(), [user("Go."), *call(*INSTALL, "Error: no such package")]
    for n in range(300):
        messages += call("get_row", {"id": n}, f"row {n}")
    memory.observe(messages)
    memory.save(tmp_path / "bank.json")
    notes = MemoryAgent().load(tmp_path / "bank.json").notes()
    assert len(notes) == 60
    assert "torchh" in notes[0]
