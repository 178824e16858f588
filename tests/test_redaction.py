import pytest

from compactor import compact, extract_rules
from tests.helpers import call, header_of, log, own_message, story, text_of, texts, user

FAKE = "made-up-value-42"


@pytest.mark.parametrize(
    "line",
    [
        f"DB_PASSWORD={FAKE}",
        f"SECRET_KEY_BASE={FAKE}",
        f"mysql -u root -p{FAKE}",
        f"authorization: bearer {FAKE}",
        f"https://{FAKE}-0000@example.com",
        f"'password' => '{FAKE}'",
        f"aws configure set aws_secret_access_key {FAKE}",
        f"API_KEY=/{FAKE}ed",
        f"postgres://app:%40{FAKE}@db",
        f"export STRIPE_KEY='{FAKE}'",
        f'{{"api_key": "{FAKE}"}}',
        f"client_secret: {FAKE}",
        f"postgres://app:{FAKE}@db.example.com/shop",
        f"curl -H 'Authorization: Bearer {FAKE}'",
        f"curl -u admin:{FAKE} example.com",
        f"mysql --password {FAKE}",
        f"The password for the staging box is {FAKE}.",
        f"A senha é {FAKE}",
        f"密码是{FAKE}",
        f"sk-{FAKE}-0000",
    ],
)
def test_credentials_are_masked_in_all_that_we_write(line):
    noisy = f"{line}\n{log(400)}"
    messages = story(line, call("shell", {"cmd": line}, f"Error: {line}")) + call("cat", {}, noisy)
    result = compact(messages, 1500, rules=f"Log in with {line}")
    assert "[redacted]" in header_of(result.messages)
    assert FAKE not in text_of([result.messages, result.report, texts(result.rules)])
    assert FAKE in own_message(compact(messages, 1500, redact=False).messages)


def test_a_value_that_was_named_once_is_masked_where_it_stands_alone():
    env = call("read_file", {"path": ".env"}, f"# local\nADMIN_PASSWORD={FAKE}\n")
    result = compact(story(env), 800, summarizer=lambda _: f"Logged in with {FAKE}.")
    assert "Logged in with [redacted]." in own_message(result.messages)


@pytest.mark.parametrize(
    "rule",
    [
        "The password is required.",
        "Always pass --dry-run, and pin numpy==1.26.4.",
        "Tests pass python3.12 with sort_key=created_at and primary_key: user_id.",
        "Run docker -u 1000:1000 on pk_customer_orders_2024.",
        "If the password is blank, read the secret prod-db-creds.",
        "Use Bearer token-based auth.",
        "The API key is never to be logged.",
        "Keep max_tokens=4096 and the token limit at 8000.",
        "Read it as password = os.environ['DB_PASSWORD'].",
        "Always use API_KEY=$SERVICE_KEY.",
        "Never send a password reset link or a secret santa list.",
        "Tests must pass: always run them.",
        "Pin version 1.2.3 of sk-learn.",
    ],
)
def test_talk_about_credentials_is_left_alone(rule):
    assert texts(extract_rules([user("Hello")], rules=rule)) == [rule]
