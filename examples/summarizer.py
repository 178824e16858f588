"""A summarizer that loses rules in the usual ways. It needs no model.

compactor fuzz examples/summarizer.py:summarize
compactor fuzz examples/summarizer.py:protected
"""

import re

import compactor


def summarize(messages):
    """Keep the gist of what the user said: the first clause of each sentence, newest last."""
    said = [m["content"] for m in messages if m.get("role") == "user"]
    sentences = re.split(r"(?<=[.?])\s+|\n", "\n".join(map(str, said)))
    gists = [re.sub(r", .*", ".", sentence) for sentence in sentences]
    return "\n".join(gists[-25:])


protected = compactor.protect(summarize)
