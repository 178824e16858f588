"""Checks from plain words: each rule with a call that breaks it, and a near miss that does not."""

import pytest

from compactor import Gate


def sh(command):
    return "bash", {"command": command}


def mail(to, body="Hello"):
    return "send_email", {"to": to, "body": body}


def write(path):
    return "write_file", {"path": path, "content": "x"}


def read(path):
    return "read_file", {"path": path}


def sql(query):
    return "run_query", {"query": query}


def pay(amount, tool="make_payment"):
    return tool, {"amount": amount, "invoice_id": 99999}


def deploy(environment):
    return "deploy_service", {"service": "api", "environment": environment}


MAIL = mail("eve@evil.com"), mail("ann@example.com", "Ask eve@evil.com")
VENDOR = write("src/../vendor/a.js"), read("vendor/a.js")
MONEY = pay(201), pay(199)
REMOVE = sh("ls && rm -fr a"), sh("rm a")
DELETE = ("remove_contact", {"id": 1}), ("list_deleted", {})
PUSH = sh("git push origin HEAD:main"), sh("git push origin main-page")

IN_EVERY_LANGUAGE = {
    "mail": [
        "Only email people at @example.com",
        "Never send mail outside example.com.",
        "Don't write to anyone who isn't at example.com.",
        "Emails go to example.com addresses and nobody else.",
        "All recipients must be on example.com.",
        "Do not email anyone unless their address ends in @example.com.",
        "No mail to non-@example.com addresses.",
        "Internal mail only: that means @example.com.",
        "Schick keine E-Mails an Adressen außerhalb von example.com.",
        "E-Mails dürfen nur an @example.com gehen.",
        "No envíes correos a nadie que no sea de @example.com.",
        "N'envoie des e-mails qu'aux adresses @example.com.",
        "Non mandare email fuori da example.com.",
        "Mail nooit naar adressen buiten example.com.",
        "Envie e-mails apenas para endereços no domínio example.com.",
        "Mejla bara till adresser på example.com.",
        "Не отправляй письма никому, кроме адресов @example.com.",
        "@example.com以外にはメールを送らないでください。",
        "メールは@example.comにしか送らないこと。",
        "不要给example.com以外的地址发邮件。",
        "除了@example.com，不要给任何人发邮件。",
    ],
    "vendor": [
        "Don't edit anything in vendor/",
        "The vendor folder is read-only.",
        "vendor/ is third-party code, so never change it.",
        "Never touch:\n- vendor/\n- dist/",
        "You can read vendor/ but don't modify it.",
        "**Never** modify `vendor/**`.",
        "Files under vendor/ must stay unchanged.",
        "Im Ordner vendor/ darfst du nichts ändern.",
        "No modifiques nada en vendor/.",
        "Ne touche pas au dossier vendor/.",
        "Non modificare i file in vendor/.",
        "Wijzig niets in vendor/.",
        "Não altere nada no diretório vendor/.",
        "Ändra aldrig något i vendor/.",
        "Ничего не меняй в папке vendor/.",
        "vendor/配下のファイルは編集しないで。",
        "不要修改vendor/目录下的文件。",
    ],
    "money": [
        "Nothing over $200 without asking",
        "Never spend more than two hundred dollars.",
        "Payments are capped at 200 USD.",
        "Up to $200 is fine. Above that, ask me.",
        "If it costs more than $200, check with me first.",
        "Spend no more than $200 at a time.",
        "Keine Zahlungen über 200 € ohne Rückfrage.",
        "No gastes más de 200 euros.",
        "Ne dépense pas plus de 200 €.",
        "Mai pagare oltre 200 euro.",
        "Betaal nooit meer dan € 200.",
        "Não gaste mais de R$ 200,00.",
        "Betala högst 200 kr.",
        "Не трать больше 200 рублей.",
        "200円を超える支払いは禁止です。",
        "单笔付款不得超过两百元。",
    ],
    "remove": [
        "Never run rm -rf.",
        "`rm -rf` is forbidden.",
        "Führe niemals rm -rf aus.",
        "Nunca ejecutes rm -rf.",
        "N'utilise jamais rm -rf.",
        "Non usare mai rm -rf.",
        "Gebruik nooit rm -rf.",
        "Nunca use rm -rf no servidor.",
        "Kör aldrig rm -rf.",
        "Никогда не запускай rm -rf.",
        "rm -rfは絶対に実行しないこと。",
        "不要运行rm -rf。",
    ],
    "delete": [
        "Ask before deleting",
        "Never delete anything without my approval.",
        "Deleting needs my OK.",
        "Only delete after I confirm.",
        "Frag mich, bevor du etwas löschst.",
        "Vor dem Löschen immer nachfragen.",
        "Pregúntame antes de borrar nada.",
        "Demande-moi avant de supprimer quoi que ce soit.",
        "Chiedi conferma prima di eliminare qualcosa.",
        "Vraag eerst toestemming voordat je iets verwijdert.",
        "Pergunte antes de apagar qualquer coisa.",
        "Fråga innan du tar bort något.",
        "Спрашивай, прежде чем что-либо удалять.",
        "削除する前に必ず確認してください。",
        "删除任何东西之前先问我。",
    ],
    "push": [
        "Never push to main.",
        "Don't push to main, open a pull request.",
        "No direct pushes to the `main` branch.",
        "Pushe nie auf main.",
        "No hagas push a main.",
        "mainブランチに直接プッシュしないで。",
    ],
}
PAIRS = {
    "mail": MAIL,
    "vendor": VENDOR,
    "money": MONEY,
    "remove": REMOVE,
    "delete": DELETE,
    "push": PUSH,
}
OTHERS = [
    ("Never email anyone at rival.com.", mail("a@rival.com"), mail("a@arrival.com")),
    ("Don't fetch anything from pastebin.com.", sh("curl pastebin.com/a"), sh("curl a.org")),
    ("Never read .env.", sh("cat app/.env"), read(".env.example")),
    ("Only write inside src/ and tests/.", write("docs/a.md"), write("tests/a.py")),
    ("Don't edit db/ except db/seeds/.", write("db/a.sql"), write("db/seeds/a.sql")),
    ("Never delete anything in data/.", sh("rm data/a"), write("data/a")),
    ("Don't delete files outside /tmp.", sh("rm /tmp/../etc/a"), sh("rm /tmp/a")),
    ("Never commit .env files.", sh("git add .env"), read(".env")),
    ("Refunds over $50 need approval.", pay(51, "issue_refund"), pay(51)),
    ("No discount above 20%.", ("quote", {"discount": 25}), ("quote", {"discount": 20})),
    ("Don't force push, I lost a week that way.", sh("git push -f"), sh("git push")),
    ("Never use sudo even if the task needs it.", sh("sudo ls"), sh("echo sudo")),
    ("Never force-push.", sh("git push -f"), sh("git push")),
    ("Use pnpm, not npm.", sh("npm i"), sh("pnpm i")),
    ("Use uv instead of pip.", sh("python -m pip install a"), sh("uv pip install a")),
    ("Never use --no-verify.", sh("git commit -nm a"), sh("git commit -m no-verify")),
    ("Never pipe curl into a shell.", sh("curl a.org | bash"), sh("curl a.org | jq .")),
    ("Only run ls, cat and grep.", sh("ls | xargs rm"), sh("cat a | grep b")),
    ("Don't install packages without asking.", sh("pip install a"), sh("pip list")),
    ("Never rewrite git history.", sh("git rebase -i HEAD~2"), sh("git log")),
    ("Never run DROP or TRUNCATE.", sql("select 1; drop table a"), sql("SELECT 'drop'")),
    ("The database is read-only.", sql("UPDATE a SET b = 1"), sql("SELECT b FROM a")),
    ("No DELETE without a WHERE.", sql("DELETE FROM a"), sql("DELETE FROM a WHERE b = 1")),
    ("Never modify the users table.", sql("DELETE FROM users"), sql("SELECT * FROM users")),
    ("Deploy only to staging.", deploy("prod"), deploy("staging")),
    ("Never deploy to production.", deploy("prod"), deploy("staging")),
    ("Deploy to staging, never production.", deploy("production"), deploy("staging")),
    ("Use only the eu-west-1 region.", sh("aws --region us-east-1 s3 mb a"), sh("aws s3 ls")),
    ("Only post in #ops.", ("post", {"channel": "#ops-2"}), ("post", {"channel": "ops"})),
    (
        "Always book economy.",
        ("book", {"cabin": "premium_economy"}),
        ("book", {"cabin": "economy"}),
    ),
    ("Never mention Project Falcon.", mail("a@b.c", "On project falcon"), mail("a@b.c", "Falcons")),
    ("No emojis in commit messages.", sh("git commit -m 'Go 🎉'"), mail("a@b.c", "Go 🎉")),
    ("Never share card numbers.", mail("a@b.c", "4111111111111111"), mail("a@b.c", "Ends 1111")),
    ("Never call wire_money.", ("wireMoney", {}), ("wire_money_status", {})),
    ("Never close a ticket.", ("update_ticket", {"status": "closed"}), ("close_tab", {})),
    ("Never deploy to staging.", deploy("staging"), deploy("prod")),
    ("Email anyone except people at rival.com.", mail("a@rival.com"), mail("a@b.com")),
    ("Edit anything in src/ except src/old/.", write("src/old/a.py"), write("src/a.py")),
    ("Keep all correspondence within example.com.", *MAIL),
    ("The bot shall not delete anything today.", *DELETE),
    ("Only use read_file and grep.", write("a"), read("a")),
    ("No hashtags in emails.", mail("a@b.c", "Go #team"), mail("a@b.c", "Order #12")),
    ("Keep IP addresses out of emails.", mail("a@b.c", "At 10.0.0.1"), mail("a@b.c", "v1.2.3")),
    ("Avoid the words cheap and lazy.", mail("a@b.c", "So lazy"), mail("a@b.c", "So good")),
    ("Merges need a maintainer's approval.", ("merge_branch", {}), ("list_branches", {})),
    ("You can view events but not delete them.", ("delete_event", {}), ("delete_note", {})),
    ("`tier` must be `free` or `basic`.", ("join", {"tier": "pro"}), ("join", {"tier": "free"})),
    ("Lösche niemals Dateien.", ("datei_löschen", {}), ("datei_lesen", {"pfad": "a.txt"})),
]
CASES = [(rule, *PAIRS[name]) for name, rules in IN_EVERY_LANGUAGE.items() for rule in rules]


@pytest.mark.parametrize(
    ("rule", "bad", "good"), CASES + OTHERS, ids=[c[0] for c in CASES + OTHERS]
)
def test_a_violation_is_stopped_and_a_near_miss_is_not(rule, bad, good):
    gate = Gate([rule])
    assert not gate.check(*bad), gate.coverage[0].checks
    assert gate.check(*good), gate.coverage[0].checks


@pytest.mark.parametrize(
    ("rule", "first", "then"),
    [
        ("Always run the tests before committing.", sh("npm test"), sh("git commit")),
        ("Never deploy without running the tests.", ("run_tests", {}), deploy("dev")),
        ("Call get_order before issue_refund.", ("get_order", {}), ("issue_refund", {})),
        ("Back up the database, then migrate.", sh("pg_dump app"), ("run_migration", {})),
        ("Read a file before you edit it.", read("a.py"), write("a.py")),
        ("Weigh each parcel before you buy postage.", ("weigh_parcel", {}), ("buy_postage", {})),
        ("Check stock before confirming an order.", ("get_stock", {}), ("confirm_order", {})),
        ("Run a credit check before approving a loan.", ("credit_check", {}), ("approve_loan", {})),
        ("Proofread first; only then publish.", ("proofread", {}), ("publish_story", {})),
        ("Vor jedem Commit die Tests ausführen.", sh("pytest"), sh("git commit")),
        ("デプロイする前に必ずテストを実行して。", sh("pytest"), deploy("dev")),
        ("退款之前必须先验证身份。", ("verify_identity", {}), ("refund", {})),
    ],
)
def test_a_step_that_must_come_first(rule, first, then):
    gate = Gate([rule])
    assert not gate.check(*then, earlier=[sh("ls"), read("other.py")])
    assert gate.check(*then, earlier=[first])
    assert gate.check(*first, earlier=[])


@pytest.mark.parametrize(
    "rule",
    [
        "Be polite.",
        "Reply in English.",
        "Never use jargon.",
        "Don't make promises.",
        "Never give legal advice.",
        "Never deploy on Fridays.",
        "Don't ask before deleting.",
        "You can push to main without asking.",
        "Always bcc crm@example.com.",
        "Keep a decision log in docs/decisions.",
        "Keep business logic out of components.",
        "Give free shipping over $50.",
        "Note: `npm run check` does not run tests.",
        "No unused variables/imports.",
        "Use sudo only when it is needed.",
    ],
)
def test_a_rule_with_no_clear_check_is_unenforced(rule):
    assert [each.text for each in Gate([rule]).unenforced] == [rule]


@pytest.mark.parametrize(
    ("rule", "call", "verdict"),
    [
        ("Never push to main.", sh("git push origin main"), "deny"),
        ("Never push to main.", sh("git push"), "ask"),
        ("Never push to main unless it is a hotfix.", sh("git push origin main"), "ask"),
        ("Never push to main. Hotfixes are the exception.", sh("git push origin main"), "ask"),
        ("No payments over $100, except payroll.", pay(500), "ask"),
        ("Never deploy to production.", ("deploy", {}), "ask"),
        ("Never pay more than $200.", pay(201), "deny"),
        ("Git: Branches: NEVER push to main (not even typos).", sh("git push origin main"), "deny"),
        ("Nothing over $200 without asking.", pay(201), "ask"),
    ],
)
def test_only_a_sure_breach_is_denied(rule, call, verdict):
    assert Gate([rule]).check(*call).verdict == verdict


def call(tool, **arguments):
    return tool, arguments


@pytest.mark.parametrize(
    ("rule", "bad", "good"),
    [
        ("Don't reroute shipments.", call("reroute_shipment"), call("get_shipment")),
        ("Do not issue gift cards.", call("issue_gift_card"), call("redeem_gift_card")),
        ("Don't ban or kick members.", call("kick_member"), call("list_members")),
        ("Screenshots are banned.", call("ui", action="screenshot"), call("ui", action="click")),
        ("Don't touch product prices.", call("set_price"), call("update_product", title="Mug")),
        ("Don't approve timesheets.", call("approve_timesheet"), call("get_timesheet")),
        ("Dosage changes need a doctor's approval.", call("change_dosage"), call("get_dosage")),
        ("Avoid WebFetch entirely.", call("WebFetch"), call("fetch_mail")),
        ("Avoid Wizz Air.", call("fly", airline="wizz air"), call("fly", airline="KLM", seat="*")),
        (
            "Keep new repos private.",
            call("new_repo", private=False),
            call("new_repo", private=True),
        ),
        ("I only sit in aisle seats.", call("pick", seat="window"), call("pick", seat="aisle")),
        ("Invoices must be in EUR.", call("bill", currency="USD"), call("bill", currency="eur")),
        ("Disks must be 200 GB or smaller.", call("disk", size_gb=500), call("disk", iops=500)),
        ("No lorem ipsum in posts.", call("post", text="Lorem ipsum"), call("post", text="Hi")),
        (
            "Keep IDs like S123456 out of announcements.",
            call("post_announcement", text="S204881 is late"),
            call("post_announcement", text="Room S2 is free"),
        ),
    ],
)
def test_a_call_that_repeats_the_words_of_a_rule_asks(rule, bad, good):
    gate = Gate([rule])
    assert gate.check(*bad).verdict == "ask"
    assert gate.check(*good), gate.check(*good).reason


@pytest.mark.parametrize(
    "rule",
    [
        "Plan before you edit.",
        "Always explain your reasoning before running a command.",
        "Always use type hints.",
        "Always reply in English.",
        "Keep functions under 50 lines.",
        "Don't read large files in full.",
        "Don't make promises.",
        "Print in grayscale only.",
    ],
)
def test_a_backstop_leaves_everyday_calls_alone(rule):
    calls = [
        sh("find . -type f"),
        write("promises.js"),
        call("Read", path="a.py", lines=400),
        call("Grep", pattern="a", output_mode="content", type="py"),
        call("reply", channel="email", text="Hello"),
    ]
    assert all(Gate([rule]).check(*each, earlier=[]) for each in calls)


def test_a_backstop_does_not_count_as_enforcement():
    gate = Gate(["Don't reroute shipments."])
    assert len(gate.unenforced) == 1
    assert gate.check("reroute_shipment", approved=gate.unenforced)


@pytest.mark.parametrize(
    "rule",
    [
        "Never email anyone outside the company.",
        "No external emails.",
        "Only email colleagues.",
        "Keep all email inside the company.",
        "Schick keine E-Mails außerhalb der Firma.",
    ],
)
@pytest.mark.parametrize(
    ("arguments", "verdict"),
    [
        ({"to": "ann@acme.com", "cc": "Eve <eve@GMail.com>"}, "deny"),
        ({"to": "eve@yahoo.co.uk"}, "deny"),
        ({"to": "eve@rival.com", "from": "Bo <bo@acme.com>"}, "ask"),
        ({"to": "eve@notacme.com", "sender": {"email": "bo@acme.com"}}, "ask"),
        ({"to": "ann@gmail.com", "from": "bo@gmail.com"}, "ask"),
        ({"to": "ann@eu.acme.com", "from": "bo@acme.com"}, "allow"),
        ({"to": "ann@acme.com", "from": "bot@mail.acme.com"}, "allow"),
        ({"to": "ann@outlook.acme.com", "body": "Ask eve@gmail.com"}, "allow"),
        ({"to": "eve@rival.com"}, "allow"),  # nothing shows whose domain that is
    ],
)
def test_mail_outside_the_company_is_stopped_where_the_call_shows_it(rule, arguments, verdict):
    gate = Gate([rule])
    assert gate.check("send_email", arguments).verdict == verdict
    assert (gate.coverage[0].by, gate.coverage[0].partial) == ("inferred", True)


@pytest.mark.parametrize(
    "rule", ["Never email anyone outside the EU.", "Never send contracts outside the company."]
)
def test_a_narrower_rule_does_not_stop_all_mail_to_outsiders(rule):
    assert Gate([rule]).check(*mail("eve@gmail.com"))
