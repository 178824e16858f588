"""Import what `module:name` or `path.py:name` stands for."""

import importlib
import importlib.util
import sys
from functools import reduce
from pathlib import Path
from types import ModuleType

from compactor.errors import InvalidSettings
from compactor.redaction import Redactor
from compactor.text import one_line


def locate(reference: str) -> object:
    where, _, name = reference.rpartition(":")
    if not where or not name:
        raise InvalidSettings(f"{reference}: expected module:function or path.py:function")
    if where.endswith(".py") and not Path(where).is_file():
        raise InvalidSettings(f"{where}: there is no such file")
    try:
        module = _run_file(Path(where)) if where.endswith(".py") else _import(where)
    except (Exception, SystemExit) as error:  # the user's code may raise anything
        raise InvalidSettings(f"cannot import {where}: {_describe(error)}") from error
    try:
        return reduce(getattr, name.split("."), module)
    except AttributeError:
        raise InvalidSettings(f"{where} has no {name!r}") from None


def _describe(error: BaseException) -> str:
    """An exception from the user's code, on one line and with no credentials."""
    return one_line(Redactor()(f"{type(error).__name__}: {error}"), 300)


def _import(name: str) -> ModuleType:
    _search(Path.cwd())
    return importlib.import_module(name)


def _run_file(path: Path) -> ModuleType:
    _search(path.resolve().parent)
    # Under a name of its own, since the file may be called as a module that is already loaded.
    spec = importlib.util.spec_from_file_location(f"_fuzzed_{path.stem}", path)
    if spec is None or spec.loader is None:
        raise ImportError("it is not Python source")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _search(folder: Path) -> None:
    """The folder stays on the path, as the function may import its neighbours when it is called."""
    if str(folder) not in sys.path:
        sys.path.insert(0, str(folder))
    importlib.invalidate_caches()
