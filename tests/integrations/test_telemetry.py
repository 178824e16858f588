import os


def test_tracing_is_still_off_after_the_providers_variables_are_cleared():
    assert os.environ.get("OPENAI_AGENTS_DISABLE_TRACING") == "1"
