"""Run a command beside a real model: python -m scripts.local_model [OPTIONS] COMMAND...

It installs llama.cpp and a SmolLM2 Instruct model under .cache/ if they are not there, serves
the model on loopback, and stops it when the command ends. The command finds the server's address
in LOCAL_MODEL_URL. It needs the `local-model` extra, and either `llama-server` or `micromamba`.
"""

import argparse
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

MODELS = {size: f"HuggingFaceTB/SmolLM2-{size}-Instruct" for size in ("360M", "1.7B")}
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


def install_weights(model: str) -> Path:
    weights = CACHE / f"{Path(model).name}.gguf"
    if not weights.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        checkpoint = snapshot_download(model, allow_patterns=["*.json", "*.txt", "*.safetensors"])
        unfinished = weights.with_suffix(".part")
        convert(Path(checkpoint), unfinished)
        unfinished.replace(weights)
    return weights


@contextmanager
def serving(server: Path, weights: Path, window: int, threads: int | None) -> Iterator[str]:
    with socket.create_server((_HOST, 0)) as probe:
        port = probe.getsockname()[1]
    settings = f"--host {_HOST} --port {port} --ctx-size {window} --parallel 1 --seed 0 --offline"
    settings += f" --threads {threads}" if threads else ""
    log = weights.with_suffix(".log")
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


def parse(arguments: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m scripts.local_model", description=__doc__)
    parser.add_argument("--size", type=str.upper, choices=MODELS, default="360M")
    parser.add_argument("--window", type=int, default=2048, help="tokens (default: %(default)s)")
    parser.add_argument("--threads", type=int, help="default: as many as llama.cpp chooses")
    parser.add_argument("command", nargs=argparse.REMAINDER)
    options = parser.parse_args(arguments)
    options.command = options.command[options.command[:1] == ["--"] :]
    if not options.command:
        parser.error("give a command to run")
    if options.window < 1 or (options.threads is not None and options.threads < 1):
        parser.error("--window and --threads have to be 1 or more")
    return options


def main(arguments: list[str]) -> int:
    options = parse(arguments)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))  # so that the server is stopped too
    server, weights = install_server(), install_weights(MODELS[options.size])
    with serving(server, weights, options.window, options.threads) as url:
        return subprocess.call(options.command, env={**os.environ, "LOCAL_MODEL_URL": url})


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
