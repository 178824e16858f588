"""Build HTML so that a string is always text. Only `tag` makes markup."""

import base64
import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from html import escape
from typing import TypeAlias

from compactor.pages.style import STYLE
from compactor.text import printable


@dataclass(frozen=True, slots=True)
class Html:
    source: str


Content: TypeAlias = "Html | str | Iterable[Content] | None"

_STYLE_HASH = base64.b64encode(hashlib.sha256(STYLE.encode()).digest()).decode()
_POLICY = (
    f"default-src 'none'; style-src 'sha256-{_STYLE_HASH}'; base-uri 'none'; form-action 'none'"
)


def tag(name: str, *content: Content, **attributes: str | bool) -> Html:
    """`class_` is `class`, and `aria_label` is `aria-label`. A false attribute is left out."""
    written = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{"" if value is True else _source(value)}"'
        for key, value in attributes.items()
        if value
    )
    return Html(f"<{name}{written}>{_source(content)}</{name}>")


def document(title: str, *content: Content) -> str:
    return (
        '<!doctype html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"{tag('title', title).source}\n<style>{STYLE}</style>\n</head>\n"
        f"{tag('body', tag('main', content)).source}\n</html>\n"
    )


def _source(content: Content) -> str:
    if isinstance(content, Html):
        return content.source
    if isinstance(content, str):
        # Characters that would reorder or hide the text around them are spelled out.
        lines = content.replace("\r\n", "\n").replace("\t", "    ").split("\n")
        return escape("\n".join(map(printable, lines)))
    return "".join(map(_source, content or ()))
