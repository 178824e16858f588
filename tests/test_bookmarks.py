import pytest

from compactor import bookmarks, compact
from tests.helpers import RULE, story, user


def calling_with(arguments):
    call = {"type": "tool_use", "id": "z", "name": "set_flag", "input": arguments}
    result = {"type": "tool_result", "tool_use_id": "z", "content": "ok"}
    return [
        user("go"),
        {"role": "assistant", "content": [call]},
        {"role": "user", "content": [result]},
        {"role": "assistant", "content": "ok"},
        *story(RULE, fmt="anthropic"),
    ]


@pytest.mark.parametrize(
    ("first", "second"),
    [({"v": 1}, {"v": 1.0}), ({"v": 1}, {"v": True}), ({"a": 1, "b": "x"}, {"b": "x", "a": 1})],
)
def test_equal_values_that_are_written_differently_share_no_bookmark(first, second, monkeypatch):
    monkeypatch.setattr(bookmarks, "_bookmarks", [])
    afresh = compact(calling_with(second), 2000)
    monkeypatch.setattr(bookmarks, "_bookmarks", [])
    compact(calling_with(first), 2000)
    after = compact(calling_with(second), 2000)
    assert after.messages == afresh.messages
    assert after.report.tokens_before == afresh.report.tokens_before
