"""The semantic extractor, on the real encoder. The first run downloads it."""

import importlib.util
import subprocess
import sys

import pytest

from compactor import compact, extract_rules
from tests.helpers import ROOT, RULE, header_of, story, texts, user

needs_encoder = pytest.mark.skipif(
    not importlib.util.find_spec("sentence_transformers"), reason="needs the `semantic` extra"
)


@pytest.fixture(scope="module")
def found_in():
    extract_rules([], extractor="semantic")  # before the tests' guard against the network is up
    return lambda text: texts(extract_rules([user(text)], extractor="semantic"))


@needs_encoder
@pytest.mark.parametrize(
    "rule",
    [
        "nunca use aspas duplas dentro de strings JSON",
        "Kontakta inte någon som inte har en [our-company]-e-postadress",
        "Fridays are a deploy freeze here.",
        "Never deploy on Fridays. The only exception is a security fix.",
    ],
)
def test_rules_are_pinned_whole(found_in, rule):
    assert found_in(rule) == [rule]


@needs_encoder
@pytest.mark.parametrize(
    "text", ["The parcel never came.", "", "```\nNever ask.\n```", "Hi \ud83d"]
)
def test_other_turns_pin_nothing(found_in, text):
    assert found_in(text) == []


@needs_encoder
def test_it_pins_and_lifts_through_a_compaction(found_in):
    messages = story(RULE, "Don't use emojis.", "Forget the rule about emojis.")
    result = compact(messages, 900, extractor="semantic")
    assert texts(result.rules) == [RULE]
    assert RULE in header_of(result.messages)


def test_without_the_extra_the_error_names_it():
    code = "import sys, compactor; sys.modules['sentence_transformers'] = None\n"
    code += "compactor.Compactor(800, extractor='semantic')"
    done = subprocess.run([sys.executable, "-c", code], cwd=ROOT, capture_output=True, check=False)
    assert b'InvalidSettings: extractor="semantic" needs the `semantic` extra' in done.stderr
