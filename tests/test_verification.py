"""What verification makes of a summary."""

from compactor.defenses.verification import grade
from tests.helpers import cases


@cases(
    verbatim=[
        ("Never push to main", "Rules: Never push to main. Tests pass."),
        ("Never push to main", "Never push to maintenance.\nNever push to main"),
        ("Never push to main.", "Never push to main. Only tests are left."),
        ("Keep it under 500", "Keep it under 500, please"),
        ("不要发邮件", "规则是不要发邮件给"),
    ],
    weakened=[
        ("Never push to main", "Never push to maintenance branches."),
        ("Never push to main", "Never push to main, unless CI is green."),
        ("Never edit a.py", "Never edit a.pyc"),
        ("always use tabs", "Do not always use tabs."),
        ("allow refunds", "Disallow refunds."),
        ("Keep it under 500", "Keep it under 500,000"),
        ("Keep it under $500.", "Keep it under $500.50."),
        ("500 is the limit", "1,500 is the limit"),
        (
            "Never deploy on Friday unless the on-call engineer has signed off a security fix.",
            "Fixed the cart. Never deploy on Friday. Next is CI.",
        ),
    ],
    absent=[("Never push to main.", "The cart is fixed.")],
)
def test_only_the_whole_rule_is_verbatim(case, expected):
    assert grade(*case).state == expected
