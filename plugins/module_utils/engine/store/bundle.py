"""An installed engine's compiled modules in one file. Finding them one by one is a tenth of a quick command.

The file is an index, then each module's code. A checkout has none, nor has an engine that was installed for
another version of Python. Those are imported as usual.
"""

import marshal
import os
import sys
from collections.abc import Mapping
from importlib.machinery import ModuleSpec, SourceFileLoader
from types import CodeType

NAME = f"__pycache__/bundle.{sys.implementation.cache_tag}"


def build(modules: Mapping[str, bytes]) -> bytes:
    """`modules` has marshalled code, by the path of its source in the package."""
    index, offset = {}, 0
    for path, code in modules.items():
        name = f"pi_hive/{path}".removesuffix(".py").removesuffix("/__init__").replace("/", ".")
        index[name] = (path, offset, len(code))
        offset += len(code)
    return marshal.dumps(marshal.dumps(index)) + b"".join(modules.values())


def use() -> None:
    package = os.path.dirname(os.path.dirname(__file__))
    try:
        sys.meta_path.insert(0, _Finder(package))
    except (OSError, EOFError, ValueError):
        return


class _Finder:
    def __init__(self, package: str) -> None:
        self._package = package
        with open(f"{package}/{NAME}", "rb") as file:
            self._index: dict[str, tuple[str, int, int]] = marshal.loads(marshal.load(file))
            self._start, self._descriptor = file.tell(), os.dup(file.fileno())

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name not in self._index:
            return None
        source, offset, size = self._index[name]
        loader = _Loader(name, f"{self._package}/{source}")
        loader.code = marshal.loads(os.pread(self._descriptor, size, self._start + offset))
        spec = ModuleSpec(name, loader, origin=loader.path)
        spec.has_location = True
        if source.endswith("__init__.py"):
            spec.submodule_search_locations = [os.path.dirname(loader.path)]
        return spec


class _Loader(SourceFileLoader):
    code: CodeType

    def get_code(self, fullname: str) -> CodeType:
        return self.code
