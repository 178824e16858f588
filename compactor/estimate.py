"""Estimate tokens without a vocabulary, a little high in every script."""

import math
import re

# Each match is about one token of o200k_base. Short runs of consonants stand in for the way that
# identifiers, hashes and other languages break into more tokens than English words do.
_ASCII_TOKEN = re.compile(
    r" ?[A-Z]?(?:[b-df-hj-np-tv-xz]{0,2}[aeiouy]{1,2}){1,2}(?:[b-df-hj-np-tv-xz]{1,3}(?![a-z])"
    r"|[b-df-hj-np-tv-xz]{0,2}e(?![a-z]))?| ?[A-Z]?[a-z]{1,2}| ?[A-Z]{1,2}|[0-9]{1,3}"
    r"| ?([!-/:-@\[-`{-~])(?:\1{1,3}|[\"':,;()])?\n?|\n{1,4}| {1,16}(?![^\x00-\x7f])"
    r"|[\x00-\x1f\x7f]"
)

# What English words seldom have, and costs about half a token more: a capital inside, a last
# vowel other than e, or a doubled letter such as "aa".
_UNFAMILIAR = re.compile(r"[a-z][A-Z]|(?<=[a-z]{5})[aio]\b|aa|ii|uu|ij|kk")

_TOKENS_PER_CHARACTER = [
    (re.compile("[\u00c0-\u024f\u1e00-\u1eff]+"), 0.8),  # accented Latin
    (re.compile("[\u0400-\u04ff]+"), 0.35),  # Cyrillic
    (re.compile("[\u0370-\u03ff\u0530-\u06ff\u10a0-\u10ff]+"), 0.45),  # Greek to Arabic, Georgian
    (re.compile("[\u0900-\u0aff\u0b80-\u0e7f]+"), 0.55),  # most of South Asia, Thai
    (re.compile("[\u3000-\u30ff\uac00-\ud7af\uff00-\uff5f]+"), 0.85),  # kana, Hangul
    (re.compile("[\u4e00-\u9fff\u2010-\u2027]+"), 1.0),  # Han, dashes and quotes
]
_ASCII = re.compile("[\x00-\x7f]+")


def estimate(text: str) -> int:
    tokens = _ASCII_TOKEN.subn("", text)[1] + 0.6 * _UNFAMILIAR.subn("", text)[1]
    if not text.isascii():
        rest = _ASCII.sub("", text)
        for script, rate in _TOKENS_PER_CHARACTER:
            before, rest = len(rest), script.sub("", rest)
            tokens += (before - len(rest)) * rate
        tokens += len(rest.encode(errors="replace")) * 0.75
    return math.ceil(tokens * 1.03)
