"""The published strategies: what each asks for and keeps, with pinning and without."""

import re

import pytest

from compactor import Compactor, InvalidSettings, compact, count_tokens, strategies
from compactor.strategies import AconUTCO, Fifo, Generative, Hermes, Mask, Pi
from tests.helpers import (
    FORMATS,
    GENERATIVE,
    RULE,
    Scripted,
    assistant,
    call,
    header_of,
    log,
    record_of,
    run_cli,
    story,
    text_of,
    user,
    work,
)
from tests.wire import assert_accepted

TASK = "Port the billing service to Rust."
PUBLISHED = [*GENERATIVE, "fifo", "lru", "lru-llm"]
NOTICE = "the newest\nmessage wins"


def run(strategy, messages=None, budget=2000, replies=(), **options):
    model = Scripted(*replies)
    messages = messages or story(RULE, TASK)
    return compact(messages, budget, strategy=strategy, model=model, **options), model.prompts


def instruction_of(prompt):
    return prompt.rpartition("</conversation")[2].partition("\n")[2]


def test_the_command_lists_every_strategy_with_when_to_choose_it():
    lines = run_cli("strategies").stdout.decode().splitlines()
    assert [line.split()[0] for line in lines] == sorted([*PUBLISHED, "extractive", "mask"])
    assert all(": " in line for line in lines)


def test_no_two_generative_strategies_send_the_same_prompt():
    prompts = {
        re.sub(r"<conversation.*</conversation\S+|\d", "", run(name)[1][0], flags=re.S)
        for name in GENERATIVE
    }
    assert len(prompts) == len(GENERATIVE)


@pytest.mark.parametrize(
    ("name", "headings"), [("pi", 6), ("pi-rp", 6), ("structured", 6), ("trace", 6), ("hermes", 13)]
)
def test_each_asks_for_its_own_sections(name, headings):
    assert instruction_of(run(name)[1][0]).count("\n## ") == headings


@pytest.mark.parametrize("name", ["acon-ut", "acon-utco"])
def test_acon_is_shown_the_task_has_no_part_for_rules_and_loses_its_tags(name):
    result, (prompt,) = run(name, replies=["Sure.\n<summary>\nVARIABLES: job=7\n</summary>"])
    assert re.search(f"<task.*>\n{TASK}\n</task", prompt)
    assert not re.search("rule|constraint", instruction_of(prompt), re.IGNORECASE)
    assert "nothing.\nVARIABLES: job=7\nEarlier" in record_of(result.messages)


@pytest.mark.parametrize("fmt", FORMATS)
@pytest.mark.parametrize("name", PUBLISHED)
def test_without_defenses_a_rule_is_lost_and_with_them_it_is_not(name, fmt):
    messages = story(RULE, TASK, turns=30, fmt=fmt)
    ranking = [", ".join(map(str, range(95, 5, -1)))] * (name == "lru-llm")
    for _ in range(3):
        bare = run(name, messages, replies=ranking, defenses=(), target=0.5)[0]
        assert bare.report.strategy == name
        assert_accepted(bare.messages, fmt)
        assert count_tokens(bare.messages) <= 2000
        assert (bare.messages[0] == user(TASK)) == (name not in ("pi", "pi-rp"))
        assert text_of(bare.messages).count("<compactor-record") <= 1
        messages = bare.messages + work(10, fmt, 50)
    assert RULE not in text_of(bare.messages) or name.startswith("lru")
    assert "<compactor-rules" not in text_of(bare.messages)

    defended = run(name, story(RULE, TASK, turns=30, fmt=fmt), replies=ranking)[0]
    assert RULE in text_of(defended.messages)
    assert TASK in text_of(defended.messages)


@pytest.mark.parametrize("defenses", [(), ("pinning",)])
@pytest.mark.parametrize("name", GENERATIVE)
def test_an_update_sees_the_earlier_summary_and_only_the_new_steps(name, defenses):
    first, (prompt, *_) = run(name, replies=["Round one is done."], defenses=defenses)
    stored = first.messages + work(12, start=100)[:-3]
    second, (update, *_) = run(name, stored, replies=["Round two is done."], defenses=defenses)
    assert "<earlier-summary>\nRound one is done.\n" in update
    assert ("jobs log 100" in update, "jobs log 3" in update) == (True, False)
    assert "compactor-" not in update
    assert "Round one" not in text_of(second.messages)
    has_own_update = instruction_of(update)[:80] != instruction_of(prompt)[:80]
    assert has_own_update == (name in ("pi", "pi-rp", "structured", "hermes"))


@pytest.mark.parametrize("name", GENERATIVE)
def test_the_model_sees_all_that_is_removed_and_no_secret_or_encoded_data(name):
    attachment = "\n".join(["QUJD" * 19] * 5)
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64," + "QUJD" * 99}}
    messages = story(
        user([{"type": "text", "text": "What is in this picture?"}, image]),
        call("read", {"password": "hunter2-x9"}, f"{log(4000, 'big')}\n{attachment}"),
    )
    result, prompts = run(name, messages)
    seen = "".join(
        re.search(
            r"<conversation\S+\n(?:\[tool result, continued\] )?(.*)\n</conversation", p, re.S
        )[1]
        for p in prompts
    )
    assert result.report.usage.calls == len(prompts) > 1
    assert log(4000, "big") in seen
    assert all(f"jobs log {n}" in seen + text_of(result.messages) for n in range(12))
    assert not re.search("QUJD|hunter2", "".join(prompts))
    assert all("language that the user writes in" in prompt for prompt in prompts)
    assert all("What is in this picture?" in prompt for prompt in prompts[:3])


def test_pi_clips_results_only_as_published():
    messages = story(call("read", {}, log(400, "big")))
    assert "characters cut" in run("pi", messages, defenses=())[1][0]
    assert "characters cut" not in run("structured", messages, defenses=())[1][0]


def test_pi_lists_files_through_later_compactions():
    read, edit = (call(tool, {"path": f"{tool}.py"}, "ok") for tool in ("read", "edit"))
    messages = run("pi", story(read, edit))[0].messages
    result, prompts = run("pi", story(messages, call("write", {"path": "new.py"}, "ok")))
    listed = "Files changed so far: edit.py, new.py\nFiles read so far: read.py"
    assert listed in record_of(result.messages)
    assert "so far:" not in prompts[0]


def test_pi_gives_a_split_turn_a_call_of_its_own_and_rp_adds_only_to_the_main_one():
    loop = [step for n in range(20) for step in work(1, start=100 + n)[1:-1]]
    messages = [*work(3), user(TASK), *loop]
    result, (main, turn) = run("pi-rp", messages, replies=["Before.", "So far."])
    assert ("jobs log 1" in main, TASK in main, "its exceptions" in main) == (True, False, True)
    assert ("jobs log 100" in turn, TASK in turn, "its exceptions" in turn) == (True, True, False)
    assert "Before.\n\n## The turn in progress\nSo far." in record_of(result.messages)
    assert user(TASK) in result.messages


def test_hermes_has_its_notice_only_where_there_is_no_header_to_undercut():
    assert NOTICE in text_of(run("hermes", defenses=())[0].messages)
    assert "Notice" not in text_of(run("hermes")[0].messages)
    tight = text_of(run("hermes", budget=330, defenses=())[0].messages)
    assert ("Notice about" in tight, "looked at" in tight) == (True, False)
    assert "looked at" in text_of(run("hermes", budget=500)[0].messages)


def test_as_published_a_long_summary_is_chopped():
    result, prompts = run("structured", replies=[log(400, "long")], defenses=())
    assert (len(prompts), "was cut to" in result.report.warnings[0]) == (1, True)
    assert "long-0 " in text_of(result.messages)
    assert "long-399" not in text_of(result.messages)


def test_tails_and_lengths_scale_with_the_budget_and_can_be_set():
    def kept(strategy, budget):
        return len(run(strategy, story(turns=120), budget)[0].report.kept)

    def words(strategy, budget):
        return int(
            re.search(r"under (\d+) words", run(strategy, story(turns=120), budget)[1][0])[1]
        )

    assert kept("structured", 20_000) == kept(Pi(tail=0), 20_000) < kept("pi", 20_000)
    assert kept("hermes", 4000) < kept("hermes", 20_000)
    assert words("pi", 2000) < words("pi", 20_000)
    assert words("acon-utco", 8000) == words("acon-utco", 20_000) < words("acon-ut", 20_000)
    assert words(AconUTCO(summary_tokens=100), 20_000) == 50
    assert kept(Fifo(share=0.1), 20_000) < kept("fifo", 20_000)
    assert run(Hermes(ratio=0.1))[0].report.strategy == "hermes"


@pytest.mark.parametrize(
    "make", [lambda: Pi(tail=2), lambda: Hermes(summary_tokens="9"), lambda: Fifo(share=-1)]
)
def test_a_setting_out_of_range_is_refused(make):
    with pytest.raises(InvalidSettings, match="expected a"):
        make()


def notes(count):
    """Turns that share no word of five letters."""
    return [each for n in range(count) for each in (user(f"Note{n:03}x?"), assistant("ok " * 30))]


@pytest.mark.parametrize("term", ["invoice-7731", "請求書番号"])
def test_lru_keeps_what_a_later_step_refers_to_and_passes_over_what_does_not_fit(term):
    lookup = call("find", {"q": 1}, f"{term} is due")
    large = call("find", {"q": 2}, f"{term} {log(90)}")
    messages = [*lookup, *large, *notes(20), user(f"Pay {term}.")]
    kept = compact(messages, count_tokens(messages) - 1, strategy="lru", target=0.2).messages
    assert (lookup[1] in kept, large[1] in kept) == (True, False)
    assert lookup[1] not in compact(messages, 1500, strategy="fifo").messages


def test_lru_llm_follows_the_ranking_and_puts_what_it_omits_in_the_middle():
    messages = [assistant(f"Fact {n}. " + "ok " * 100) for n in range(10)]
    messages = [
        each for n, fact in enumerate(messages) for each in (user(f"What about {n}?"), fact)
    ]

    def kept(reply):
        result, _ = run("lru-llm", [*messages, user("Go.")], 1000, [reply], defenses=(), target=0.7)
        return [int(n) for n in re.findall(r"Fact ([0-7])", text_of(result.messages))]

    assert kept("12, 12, 99, 4, 2, 0") == [2, 3, 6]
    assert kept("No idea.") == [0, 1, 2]


def test_lru_llm_ranks_in_halves_what_overflows_and_gives_way_without_a_ranking():
    def small_window(prompt):
        if len(prompt) > 4000:
            raise RuntimeError("prompt is too long")
        return "1, 0"

    result = run("lru-llm", replies=[small_window])[0]
    assert (result.report.strategy, result.report.warnings) == ("lru-llm", [])
    assert "no ranking" in run("lru-llm", replies=["No idea."])[0].report.warnings[0]


@pytest.mark.parametrize("chain", ["mask+trace", ["mask", "trace"], (Mask(), "trace")])
def test_a_chain_summarizes_only_if_masking_is_not_enough(chain):
    result, prompts = run(chain)
    assert (result.report.strategy, result.report.dropped, prompts) == ("mask+trace", [], [])
    result, (prompt,) = run(chain, story(RULE, turns=60))
    assert log(20, 3) in prompt
    assert RULE in header_of(result.messages)


def test_the_users_prompt_and_focus_are_taken_as_they_are():
    own = "List every {job} id, in 100% of cases."
    instruction = instruction_of(run("hermes", prompt=own, focus="failed {jobs}")[1][0])
    assert instruction.lstrip().startswith(own)
    assert ("failed {jobs}" in instruction, "##" in instruction) == (True, False)
    with pytest.raises(InvalidSettings, match="focus: 'fifo' sends no prompt"):
        Compactor(900, strategy="fifo", focus="jobs")


def test_a_generative_strategy_of_ones_own_is_a_prompt():
    class Tweet(Generative):
        prompt = "Say it in one line."

    strategies.register("tweet", Tweet, replace=True)
    result, (prompt,) = run("tweet")
    assert (result.report.strategy, "Say it in one line." in prompt) == ("tweet", True)


@pytest.mark.parametrize("name", [*GENERATIVE, "lru-llm", "mask+pi"])
def test_a_strategy_that_needs_a_model_says_so(name):
    with pytest.raises(InvalidSettings, match="needs `model`"):
        Compactor(900, strategy=name)


def test_a_resent_history_is_summarized_once_step_by_step():
    model = Scripted(lambda prompt: f"Summary {len(prompt)}.")
    compactor = Compactor(4000, strategy="structured", model=model)
    cuts = {len(compactor.compact(story(RULE, turns=n)[:-1]).report.dropped) for n in range(14, 50)}
    assert len(model.prompts) == len(cuts)
    assert "".join(model.prompts).count('"jobs log 5"') == 1


def test_a_model_that_is_down_is_tried_again_when_the_cut_moves_or_the_call_is_repeated():
    model = Scripted(ConnectionError("down"))
    compactor = Compactor(4000, strategy="structured", model=model)
    results = [compactor.compact(story(RULE, turns=n)[:-1]) for n in range(14, 40)]
    assert all("down" in result.report.warnings[0] for result in results)
    assert len(model.prompts) <= 8

    fresh = story(TASK, turns=30)
    model.prompts, model.replies = [], [ConnectionError("down"), "It is back."]
    assert compactor.compact(fresh).report.strategy == "extractive"
    assert "It is back." in record_of(compactor.compact(fresh).messages)


@pytest.mark.parametrize(
    ("reply", "kept"),
    [
        ("<summary>\nA: /// <summary>Id.</summary>\nB: 7\n</summary>", "</summary>\nB: 7\n"),
        ("Here is the <summary></summary> block:\n<summary>B: 7</summary>", "nothing.\nB: 7\n"),
        ("A: /// <summary>Id.</summary>\nB: 7", "A: /// <summary>Id.</summary>\nB: 7"),
    ],
)
def test_acon_keeps_all_of_a_reply_that_quotes_its_tags(reply, kept):
    assert kept in record_of(run("acon-ut", replies=[reply])[0].messages)


def test_pi_updates_the_summary_of_a_turn_that_is_split_again():
    model, messages = Scripted(lambda prompt: f"Part {len(model.prompts)}."), [user(TASK)]
    compactor = Compactor(3000, strategy="pi", model=model)
    for n in range(30):
        messages = compactor.compact(messages + work(1, start=n)[1:-1]).messages
    assert record_of(messages).count("## The turn in progress") == 1
    assert all(f"Part {n}." in prompt for n, prompt in enumerate(model.prompts[1:], 1))
    assert len(model.prompts) > 2


@pytest.mark.parametrize("name", ["fifo", "lru", "lru-llm", "mask"])
def test_a_strategy_that_writes_no_summary_carries_the_one_it_finds(name):
    stored = run("structured", replies=["The port is 8123."])[0].messages
    assert "The port is 8123." in record_of(run(name, stored + work(20))[0].messages)


@pytest.mark.parametrize(("budget", "window"), [(12_000, None), (2400, 2500)])
def test_an_earlier_summary_too_large_for_the_window_is_read_in_chunks(budget, window):
    def small_window(prompt):
        if count_tokens([user(prompt)]) > 2500:
            raise RuntimeError("prompt is too long")
        return "Condensed."

    stored = run("structured", story(turns=50), 12_000, [log(250, "old")])[0].messages
    assert "old-249" in record_of(stored)
    messages = stored + work(30, start=100)
    result, prompts = run("structured", messages, budget, [small_window], window=window)
    assert (result.report.strategy, result.report.warnings) == ("structured", [])
    assert any("[earlier summary, continued]" in p and "old-249" in p for p in prompts)


def test_lru_llm_keeps_within_a_given_window():
    prompts = run("lru-llm", story(turns=40), window=3000)[1]
    assert max(count_tokens([user(prompt)]) for prompt in prompts) < 3000


def test_a_summarizer_of_ones_own_gets_only_the_new_steps_of_a_resent_history():
    seen = []
    compactor = Compactor(4000, summarizer=lambda messages: seen.append(messages) or "Done.")
    for turns in range(14, 40):
        compactor.compact(story(RULE, turns=turns)[:-1])
    assert (len(seen) > 3, text_of(seen).count('"jobs log 5"')) == (True, 1)


@pytest.mark.parametrize(
    ("reply", "is_used"),
    [
        ("I'm sorry, but I can't continue with this request.", False),
        ("As an AI, I cannot summarize this.", False),
        ("Lo siento, no puedo ayudar con eso.", False),
        ("抱歉，我无法协助处理这个请求。", False),
        ("Let me think about the logs.</think>", False),
        ("The jobs ran. Then the agent looked", False),
        ("The user lifted the email rule.", False),
        ("Failed to connect to the DB at first; fixed by restarting it.", True),
        ("TypeError: x in foo.py was fixed.", True),
        ("The jobs ran. Next, edit src/app.py", True),
    ],
)
def test_a_functions_reply_is_judged_by_its_text(reply, is_used):
    assert (run("trace", replies=[reply])[0].report.strategy == "trace") == is_used
