"""The pieces that the pages are made of."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Literal

from compactor.pages.html import Content, Html, tag
from compactor.pages.words import counted, unmatched
from compactor.text import keep_ends

Tone = Literal["good", "warn", "bad", "quiet"]

_LONGEST_RULE = 2500
_MOST_LISTED = 500


def masthead(kind: str, headline: str, scope: str, tally: Iterable[tuple[int, str, Tone]]) -> Html:
    figures = (tag("li", tag("b", f"{n:,}"), f" {label}", class_=tone) for n, label, tone in tally)
    titles = tag("div", tag("p", kind, class_="kind"), tag("h1", headline), tag("p", scope))
    return tag("header", titles, tag("ul", figures, class_="tally"))


def card(title: str, facts: str, *content: Content) -> Html:
    heading = tag("div", tag("h3", title), tag("span", facts), class_="heading")
    return tag("section", heading, content, class_="card")


def badge(label: str, tone: Tone) -> Html:
    return tag("span", label, class_=f"badge {tone}")


def strip(runs: Iterable[tuple[float, float, str]]) -> Html:
    """Boxes in a row, each a start and a width as shares, and a class. As SVG, since the page's
    policy allows no inline style."""
    boxes = (
        tag("rect", x=f"{start:.3%}", width=f"{width:.3%}", height="100%", class_=name)
        for start, width, name in runs
    )
    return tag("svg", boxes, aria_hidden="true")


def bars(*sizes: tuple[str, int, str]) -> Html:
    """Each a label, a number of tokens, and that number in words."""
    most = max(1, *(tokens for _, tokens, _ in sizes))
    rows = (
        [
            tag("span", label),
            strip([(0, tokens / most, label.lower())]),
            tag("span", tag("b", words), " tokens" * bool(tokens), class_="amount"),
        ]
        for label, tokens, words in sizes
    )
    return tag("div", rows, class_="bars")


def rule_table(rows: Iterable[Html], total: int, if_none: str) -> Content:
    shown = list(rows)
    if not shown:
        return tag("p", if_none, class_="note")
    head = tag("thead", tag("tr", tag("th", "Rule"), tag("th", "What became of it")))
    return [tag("table", head, tag("tbody", shown)), more(total - len(shown), "more rule")]


def rule_row(rule: str, origin: str, fate: Html, meaning: str, instead: str | None = None) -> Html:
    """With `instead`, the words in which the two differ are marked."""
    rule = keep_ends(rule, _LONGEST_RULE)
    text: Content = _marked(rule, instead, "del") if instead else rule
    said = tag("q", _marked(instead, rule, "ins"), dir="auto") if instead else None
    return tag(
        "tr",
        tag("td", tag("p", text, class_="text", dir="auto"), tag("small", origin)),
        tag("td", tag("div", fate, said or tag("span", meaning, class_="meaning"), class_="fate")),
    )


def folded_text(title: str, text: str | None, characters: int) -> Html | None:
    if not text:
        return None
    return folded(title, tag("pre", keep_ends(text, characters), dir="auto"))


def folded(title: str, *content: Content) -> Html:
    return tag("details", tag("summary", title), content, class_="fold")


def listing(title: str, entries: Sequence[tuple[str, str]]) -> Html | None:
    return card(title, f"{len(entries):,}", definitions(entries)) if entries else None


def definitions(entries: Sequence[tuple[str, str]]) -> Content:
    shown = entries[:_MOST_LISTED]
    pairs = ([tag("dt", name, dir="auto"), tag("dd", text, dir="auto")] for name, text in shown)
    return [tag("dl", pairs), more(len(entries) - len(shown), "more line")]


def more(number: int, noun: str) -> Html | None:
    return tag("p", f"--json has {counted(number, noun)}.", class_="note") if number else None


def _marked(text: str, other: str, name: str) -> Iterator[Content]:
    done = 0
    for start, end in unmatched(text, other):
        yield [text[done:start], tag(name, text[start:end])]
        done = end
    yield text[done:]
