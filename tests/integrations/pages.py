"""The examples of an adapter's page."""

from tests.helpers import ROOT
from tests.test_docs import blocks


def run_page(name, **given):
    examples = blocks(ROOT / "docs" / "integrations" / f"{name}.md", "python")
    assert examples
    exec("\n".join(examples), given)
    return given
