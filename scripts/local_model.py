"""Run a command beside a real model: python -m scripts.local_model COMMAND...

It installs llama.cpp and SmolLM2-360M-Instruct under .cache/ if they are not there, serves the
model on loopback, and stops it when the command ends. The command finds the server's address in
LOCAL_MODEL_URL. It needs the `local-model` extra, and either `llama-server` or `micromamba`.
"""

import http.client
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from huggingface_hub import snapshot_download

from scripts.convert import convert

MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
WINDOW = 2048
CACHE = Path(__file__).parent.parent / ".cache" / "local-model"

_HOST = "127.0.0.1"
_START_SECONDS = 120


def install_server() -> Path:
    own = CACHE / "llama.cpp" / "bin" / "llama-server"
    if found := shutil.which("llama-server") or shutil.which(own):
        return Path(found)
    if not shutil.which("micromamba"):
        sys.exit("Put llama.cpp's llama-server on PATH, or micromamba so that it can be installed.")
    create = ["micromamba", "create", "--yes", "--quiet", "--prefix", str(own.parent.parent)]
    subprocess.run([*create, "--channel", "conda-forge", "llama.cpp=*=cpu*"], check=True)
    return own


def install_weights() -> Path:
    weights = CACHE / f"{Path(MODEL).name}.gguf"
    if not weights.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        checkpoint = snapshot_download(MODEL, allow_patterns=["*.json", "*.txt", "*.safetensors"])
        unfinished = weights.with_suffix(".part")
        convert(Path(checkpoint), unfinished)
        unfinished.replace(weights)
    return weights


@contextmanager
def serving(server: Path, weights: Path) -> Iterator[str]:
    with socket.create_server((_HOST, 0)) as probe:
        port = probe.getsockname()[1]
    settings = f"--host {_HOST} --port {port} --ctx-size {WINDOW} --parallel 1 --seed 0 --offline"
    log = CACHE / "server.log"
    with log.open("wb") as output:
        command = [str(server), "--model", str(weights), *settings.split()]
        process = subprocess.Popen(command, stdout=output, stderr=output)
    try:
        deadline = time.monotonic() + _START_SECONDS
        while not _is_ready(port):
            if process.poll() is not None or time.monotonic() > deadline:
                sys.exit(f"llama-server did not start:\n{log.read_text(errors='replace')[-2000:]}")
            time.sleep(0.2)
        yield f"http://{_HOST}:{port}"
    finally:
        process.kill()
        process.wait()


def _is_ready(port: int) -> bool:
    with suppress(OSError), closing(http.client.HTTPConnection(_HOST, port, 5)) as connection:
        connection.request("GET", "/health")
        return connection.getresponse().status == http.HTTPStatus.OK
    return False


def main(command: list[str]) -> int:
    if not command:
        sys.exit(__doc__)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))  # so that the server is stopped too
    with serving(install_server(), install_weights()) as url:
        return subprocess.call(command, env={**os.environ, "LOCAL_MODEL_URL": url})


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
