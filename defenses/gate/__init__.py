"""Check a tool call against the rules before it runs.

`call/` reads what a call would do, `checks` says what may not be done, `prose/` derives checks from
a rule's words, and `guard` and `judge` turn what they find into a verdict. `stored` keeps
inferred checks as JSON.
"""
