"""Each adapter says which extra it needs."""

import json
import subprocess
import sys
import tomllib

from tests.helpers import ROOT

EXTRAS = {
    "adk": "adk",
    "anthropic": "anthropic",
    "langchain": "langchain",
    "langgraph": "langgraph",
    "llama_index": "llama-index",
    "openai": "openai",
    "openai_agents": "openai-agents",
    "pydantic_ai": "pydantic-ai",
    "strands": "strands",
}

WITHOUT_FRAMEWORKS = """
import importlib, json, pkgutil, sys
absent = "agents anthropic google langchain langchain_core langgraph llama_index openai pydantic_ai"
sys.modules.update(dict.fromkeys([*absent.split(), "strands"]))
import compactor, compactor.integrations as adapters
errors = {}
for _, name, _ in pkgutil.iter_modules(adapters.__path__):
    if not name.startswith("_"):
        try:
            importlib.import_module(f"compactor.integrations.{name}")
        except compactor.MissingExtra as error:
            errors[name] = str(error) * isinstance(error, ImportError)
print(json.dumps(errors))
"""


def test_a_missing_framework_is_named_by_its_extra():
    output = subprocess.check_output([sys.executable, "-c", WITHOUT_FRAMEWORKS], cwd=ROOT)
    errors = json.loads(output)
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert errors.keys() == EXTRAS.keys()
    for name, extra in EXTRAS.items():
        assert f'pip install ".[{extra}]"' in errors[name]
        assert extra in project["optional-dependencies"]
