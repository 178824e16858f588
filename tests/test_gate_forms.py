"""The many ways in which an agent writes the same call. All are only ever strings."""

import re
from dataclasses import dataclass

import pytest

from compactor import Gate, InvalidSettings, remind
from compactor.checks import (
    Approval,
    Ceiling,
    Commands,
    Content,
    Paths,
    Prerequisite,
    Recipients,
    Sql,
    Tools,
    Values,
)
from tests.helpers import Scripted, call, cases


def verdict(check, case, **context):
    tool, arguments = case if isinstance(case, tuple) else ("bash", {"command": case})
    return Gate([("The rule.", check)]).check(tool, arguments, **context).verdict


@cases(
    deny=[
        ("execute_query", {"query": "-- clean up\nDROP TABLE t"}),
        ("execute_query", {"query": "begin; delete from t; commit;"}),
        ("execute_query", {"query": "WITH d(id) AS (SELECT 1) DELETE FROM t"}),
        ("run_sql", {"sql_text": "DELETE FROM t", "db": "x"}),
        ("db_shell", {"command": "DROP TABLE t"}),
        "psql -tAc 'DROP TABLE t'",
        "psql -c '-- x\nDROP TABLE t'",
        "mysql -Ne 'DROP TABLE t'",
        "mysql -ualice -e'DROP TABLE t'",
        "sqlite3 a.db <<END\n.headers on\nDROP TABLE t;\nEND",
        "docker compose exec db psql -c 'DROP TABLE t'",
    ],
    ask=[
        ("execute_query", {"query": "CALL purge()"}),
        ("run_sql", {"sql": "BEGIN purge_all(); END;"}),
        ("run_sql", {"sql": "SELECT 1\nEXEC purge"}),
        r"psql -c '\i drop.sql'",
    ],
    allow=["psql -q -U alice -c 'SELECT 1'", r"psql -c '\dt'", ("run_sql", "BEGIN; SELECT 1; END")],
)
def test_sql_wherever_it_is(case, expected):
    assert verdict(Sql(allow="SELECT"), case) == expected


@cases(
    deny=[
        "DELETE FROM orders\nDELETE FROM b WHERE id = 1",
        "DELETE orders",
        "MERGE INTO orders USING s ON 1 = 1 WHEN MATCHED THEN DELETE",
    ],
    allow=["INSERT INTO orders VALUES (1) ON CONFLICT (id) DO UPDATE SET n = 2"],
)
def test_sql_without_a_where(case, expected):
    check = Sql(deny=["UPDATE", "DELETE"], without="WHERE", tables="orders")
    assert verdict(check, ("run_sql", {"sql": case})) == expected


@cases(
    deny=[
        "docker compose -f dev.yml exec web rm -rf /data",
        "docker-compose exec web rm -rf /data",
        "docker container exec web rm -rf /data",
        "docker run --rm -v a:b img sh -c 'rm -rf /d'",
        "sudo -Hu bob rm -rf x",
        "xargs -rn 1 rm -rf",
        "trap 'rm -rf x' EXIT",
        "create table x ; rm -rf x",
        "rm -rf /tmp/a /etc/passwd",
        "rm -rf /tmp/../etc",
        ("run_command_on_db_host", {"command": "rm -rf x"}),
        ("run_script", {"script": "rm -rf x"}),
    ],
    allow=["rm -rf /tmp/a /tmp/b", ("bash", '[ "$x" = 1 ] && ls'), r"bash -c $'echo \ud83d'"],
)
def test_commands_however_they_are_launched(case, expected):
    assert verdict(Commands(deny="rm -rf", exempt="rm /tmp/*"), case) == expected


@pytest.mark.parametrize(
    ("pattern", "command"),
    [
        ("curl -X DELETE", "curl -sXDELETE example.com"),
        ("terraform apply -auto-approve", "terraform apply --auto-approve"),
        ("docker rm -f", "docker container rm --force web"),
        ("git commit -m 'wip stuff'", 'git commit -am "wip stuff"'),
    ],
)
def test_commands_in_another_spelling(pattern, command):
    assert verdict(Commands(deny=pattern), command) == "deny"


@cases(
    deny=[
        {"items": [{"amount": "$150"}, {"amount": "150 USD"}]},
        {"items": [{"amount": "$150"}, {"amount": 150}]},
        {"price": {"amount": 150, "currency": "USD"}, "quantity": 3},
        {"amount": {"units": 500}},
        {"remaining_amount": 900},
        {"credit_limit": 900},
    ],
    ask=[
        {"fare": "$450 round trip"},
        {"daily_budget": "$500/day"},
        {"payment": "five hundred"},
        {"price": 150, "quantity": "three"},
        {"items": [{"note": "$1 " * 100}] * 3000},
    ],
    allow=[
        {"amount": 50, "credit_card": "4111111111111111"},
        {"amount": 50, "rate_limit": 1000, "scroll_amount": 300, "charge": "ch_991"},
    ],
)
def test_amounts_in_any_shape(case, expected):
    assert verdict(Ceiling("$200"), ("pay", case)) == expected


@pytest.mark.parametrize("tool", ["issue_check", "check_out"])
def test_a_tool_with_check_in_its_name_may_spend(tool):
    assert verdict(Ceiling("$200"), (tool, {"amount": 500})) == "deny"


def test_a_named_argument_may_be_an_object():
    amount, person = {"value": 50, "currency": "USD"}, {"name": "Ann", "email": "a@example.com"}
    assert verdict(Ceiling("$200", arguments="amount"), ("pay", {"amount": amount})) == "allow"
    assert (
        verdict(Recipients(allow="example.com", arguments="to"), ("send", {"to": person}))
        == "allow"
    )


@cases(
    deny=[
        "cd vendor && cd /tmp && cd - && touch x",
        "git checkout HEAD vendor/x",
        "git -C vendor rm x",
        "git clean -fd vendor",
        "git restore .",
        "curl -sSLo vendor/x example.com",
        "chmod -x vendor/x",
        "gofmt -w vendor/",
        "find src vendor -delete",
        ("edit_file", {"source_file": "vendor/x"}),
        ("download_file", {"local_path": "vendor/x"}),
    ],
    allow=[
        "pushd vendor; ls; popd; touch x",
        "cd vendor && cd - && touch x",
        "git checkout vendor",
    ],
)
def test_writes_to_a_path(case, expected):
    assert verdict(Paths(deny="vendor/", access="write"), case, cwd="/repo") == expected


def test_globs_in_a_path_and_in_a_pattern():
    assert verdict(Paths(deny=".env"), "cat config/.env*") == "deny"
    assert verdict(Paths(deny="secrets[0-9].txt"), "cat secrets1.txt") == "deny"
    assert verdict(Paths(deny="vendor"), "cat src/*") == "allow"


@cases(
    deny=[
        ("send_email", {"emails": "a@example.com e@example.net"}),
        ("send_email", {"reply_recipients": ["e@example.net"]}),
        ("send_email", {"reply": {"to": "e@example.net"}}),
        ("send_email", {"raw": "To: e@example.net\n\nHello"}),
        ("send_email", {"to": {"e@example.net": "Eve"}}),
    ],
    ask=["mail -s hi $TO", "mail -s hi $(cat list.txt)", "sendmail -t < message.eml"],
    allow=[
        ("send_email", {"to": "a@example.com", "attachments": ["logo@2x.png"]}),
        ("send_email", {"to": "a@example.com", "thread_id": "<abc@mail.example.net>"}),
        ("send_email", {"to": "a@example.com", "reply_to": "me@example.net"}),
        ("send_email", {"to": "a@example.com", "in_reply_to": "<abc@mail.example.net>"}),
        'mail -s "$SUBJECT" a@example.com',
    ],
)
def test_recipients_wherever_they_are(case, expected):
    assert verdict(Recipients(allow="example.com"), case) == expected


@pytest.mark.parametrize(
    "arguments",
    [
        {"text": "Card 4111 1111 1111 1111 12/27"},
        {"text": "4111111111111111 123"},
        {"4111111111111111": 1},
    ],
)
def test_a_card_is_found_before_more_digits_and_in_a_key(arguments):
    assert verdict(Content(kinds="card"), ("note", arguments)) == "deny"


@cases(
    allow=[
        "pytest && git push",
        "cd app && uv run pytest > log && git add . && git push",
        "set -e; pytest; git push",
    ],
    deny=[
        "pytest || git push",
        "pytest; git push",
        "pytest & git push",
        "pytest | tail && git push",
    ],
)
def test_a_prerequisite_in_the_same_script_must_be_able_to_stop_it(case, expected):
    check = Prerequisite(Commands(deny="pytest"), before=Commands(deny="git push"))
    assert verdict(check, case, earlier=[]) == expected


def test_a_call_that_was_stopped_held_or_turned_down_fulfils_nothing():
    gate = Gate([("First.", Prerequisite("verify", before="refund")), ("Ask.", Approval("verify"))])
    held = remind(call("verify", {}, "")[:1], "Mind the rule.", hold_calls=True)
    results = [gate.check("verify").reason, '{"verified": false}', "Verification failed"]
    for messages in [held, *(call("verify", {}, result) for result in results)]:
        assert gate.check("refund", {}, messages=messages).verdict == "deny"
    assert gate.check("refund", {}, messages=call("verify", {}, "Verified."))


@pytest.mark.parametrize("tool", ["wire", "bank/wire", "bank:wire"])
def test_a_forbidden_tool_is_denied_whatever_its_arguments(tool):
    assert verdict(Tools(deny="wire"), (tool, '{"a":')) == "deny"


@dataclass
class Deploy:
    env: str


@cases(
    deny=[Deploy("prod"), '\ufeff{"env": "prod"}', '```json\n{"env": "prod"}\n```', "prod"],
    ask=["{ env: 'prod' }", "env=prod", {"arguments": '{"env":"prod"'}],
)
def test_values_in_any_wrapping(case, expected):
    assert verdict(Values("env", deny="prod", tools="deploy"), ("deploy", case)) == expected


def test_values_pass_over_another_tools_text_and_quote_no_secret():
    assert verdict(Values("env", allow="staging"), ("bash", "ls")) == "allow"
    gate = Gate([("The rule.", Values("password", allow="x"))])
    assert "rex" not in gate.check("log_in", {"password": "rex"}).reason


def test_the_judge_sees_keys_but_no_secret_and_is_asked_again_after_a_bad_reply():
    model = Scripted('{"objections": [{"rule": 1}], "objections": []}', '{"objections": []}')
    gate = Gate(["Be polite."], model=model)
    arguments = {"project_key": "OPS", "password": {"new": "rex"}}
    assert [gate.check("update", arguments).verdict for _ in range(2)] == ["ask", "allow"]
    assert ("OPS" in model.prompts[0], "rex" in model.prompts[0]) == (True, False)


@pytest.mark.parametrize(
    "make",
    [
        lambda: Sql(deny="DELETE", without=3),
        lambda: Content(re.compile(b"x")),
        lambda: Values("env", allow=None),
        lambda: Gate([]).check("ls", cwd=3),
    ],
)
def test_settings_of_the_wrong_type_are_refused(make):
    with pytest.raises(InvalidSettings):
        make()


def test_sql_is_known_by_its_shape_under_any_name():
    case = ("report", {"source": "/* daily */ select id from salaries where id = 1"})
    assert verdict(Sql(deny="SELECT", tables="salaries"), case) == "deny"
