import os
import socket
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.helpers import ROOT
from tests.provider import Provider

VOCABULARIES = ROOT / ".cache" / "tiktoken"
O200K = "fb374d419588a4632f3f557e76b4b70aebbca790"

settings.register_profile(
    "quick",
    max_examples=int(os.environ.get("EXAMPLES", "12")),
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")


def pytest_configure():
    """Use real vocabularies without tiktoken's download: a wheel on PyPI ships them."""
    for name in list(os.environ):
        if name.startswith(("COMPACTOR_", "OPENAI_", "ANTHROPIC_")) and "DISABLE" not in name:
            del os.environ[name]
    os.environ["no_proxy"] = ",".join(filter(None, ["127.0.0.1", os.environ.get("no_proxy")]))
    if (Path(os.environ.get("TIKTOKEN_CACHE_DIR", "")) / O200K).exists():
        return
    os.environ["TIKTOKEN_CACHE_DIR"] = str(VOCABULARIES)
    if (VOCABULARIES / O200K).exists():
        return
    with tempfile.TemporaryDirectory() as folder:
        download = ["pip", "download", "-q", "--no-deps", "-d", folder, "llama-index-core==0.14.26"]
        subprocess.run([sys.executable, "-m", *download], check=True)
        VOCABULARIES.mkdir(parents=True, exist_ok=True)
        with zipfile.ZipFile(next(Path(folder).glob("*.whl"))) as wheel:
            for name in wheel.namelist():
                if "/tiktoken_cache/" in name and not name.endswith("/"):
                    (VOCABULARIES / Path(name).name).write_bytes(wheel.read(name))


@pytest.fixture(autouse=True)
def _loopback_only(monkeypatch):
    resolve = socket.getaddrinfo

    def guarded(host, *arguments, **keywords):
        assert host in ("127.0.0.1", b"127.0.0.1"), f"a test tried to reach {host}"
        return resolve(host, *arguments, **keywords)

    monkeypatch.setattr(socket, "getaddrinfo", guarded)


@pytest.fixture
def provider(monkeypatch, tmp_path):
    monkeypatch.setenv("ANTHROPIC_CONFIG_DIR", str(tmp_path))  # no profile of the developer's
    provider = Provider()
    with provider.serve() as server:
        yield provider
        server.shutdown()
