"""The package as a user installs it: outside the checkout, from a wheel and from a git URL."""

import os
import shutil
import subprocess
import sys
import tomllib
import zipfile

import pytest

from tests.helpers import ROOT, RULE

SOURCES = ["compactor", "strategies", "defenses", "pyproject.toml", "README.md", "LICENSE"]

IMPORT = """
import sys
events = []
def audit(event, arguments):
    is_code = event == "open" and ".py" in str(arguments[0])
    if (event == "open" and not is_code) or event.startswith(("socket", "subprocess")):
        events.append((event, arguments[0]))
sys.addaudithook(audit)
import compactor
assert not events, events
for name in compactor.__all__:
    getattr(compactor, name)
loaded = {"openai", "anthropic", "tiktoken", "torch", "numpy"} & set(sys.modules)
assert not loaded, loaded
"""


def run(*command, **options):
    return subprocess.run(
        list(map(str, command)), check=True, capture_output=True, text=True, **options
    )


@pytest.fixture
def source(tmp_path):
    folder = tmp_path / "source"
    folder.mkdir()
    for name in SOURCES:
        if (ROOT / name).is_dir():
            skip = shutil.ignore_patterns("__pycache__")
            shutil.copytree(ROOT / name, folder / name, symlinks=True, ignore=skip)
        else:
            shutil.copy(ROOT / name, folder)
    return folder


def assert_does_the_main_job(requirement, tmp_path):
    target = tmp_path / "installed"
    run(sys.executable, "-m", "pip", "install", "--no-deps", "--target", target, requirement)
    where = {"cwd": tmp_path, "env": {**os.environ, "PYTHONPATH": str(target)}}
    show = (
        "import compactor.strategies as s, compactor.defenses as d; print(s.__file__, d.__file__)"
    )
    assert run(sys.executable, "-c", show, **where).stdout.count(str(target)) == 2
    example = ROOT / "examples" / "refunds.json"
    done = run(target / "bin" / "compactor", "compact", example, "--budget", 6000, **where)
    assert f"[user] {RULE}" in done.stdout


def test_from_a_wheel_built_from_the_sdist(source, tmp_path):
    run(sys.executable, "-m", "build", "--outdir", tmp_path, source)
    [wheel] = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        sizes = {each.filename: each.file_size for each in archive.infolist()}
    assert {name.partition("/")[0] for name in sizes if ".dist-info" not in name} == {"compactor"}
    assert "compactor/py.typed" in sizes
    assert 0 < sum(size for name, size in sizes.items() if "/weights/" in name) < 5_000_000
    assert_does_the_main_job(wheel, tmp_path)


def test_from_a_git_url(source, tmp_path):
    git = ["git", "-C", source, "-c", "user.name=Test", "-c", "user.email=test@example.com"]
    for command in (["init"], ["add", "."], ["commit", "-m", "Source"]):
        run(*git, *command)
    assert_does_the_main_job(f"git+{source.as_uri()}", tmp_path)


def test_importing_does_no_io_and_loads_no_sdk():
    done = subprocess.run(
        [sys.executable, "-c", IMPORT], cwd=ROOT, capture_output=True, check=False
    )
    assert (done.returncode, done.stderr) == (0, b"")


def test_every_package_is_listed():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    folders = {
        path.parent.relative_to(ROOT) for top in SOURCES[:3] for path in (ROOT / top).rglob("*.py")
    }
    names = {".".join(folder.parts).removeprefix("compactor.") for folder in folders}
    assert {name.removeprefix("compactor.") for name in listed} == names
