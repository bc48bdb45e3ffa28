"""Checks the host's imports: a module imports only from the layers below its own, which
host/src/lib.rs lists, and no file imports a file that imports it, directly or indirectly."""

import graphlib
import re
import sys
from collections.abc import Iterator
from pathlib import Path

SOURCE_DIRECTORY = Path("host/src")
MODULE_DECLARATION = re.compile(r"^(?:pub )?mod (\w+);", re.MULTILINE)
USE_DECLARATION = re.compile(r"\b(pub(?:\(\w+\))? )?use ([^;]+);")
INLINE_PATH = re.compile(r"\b(?:crate|super)(?:::\w+)+")
COMMENT_OR_STRING = re.compile(r'//[^\n]*|r#".*?"#|b?\'\\?"\'|"(?:[^"\\]|\\.)*"', re.DOTALL)
INLINE_MODULE = re.compile(r"^mod (\w+) \{(.*?)^\}", re.MULTILINE | re.DOTALL)

type ModulePath = tuple[str, ...]


def read_layers() -> dict[str, int]:
    """Returns the layer of each top-level module. Each paragraph of lib.rs is one layer."""
    paragraphs = (SOURCE_DIRECTORY / "lib.rs").read_text().split("\n\n")
    return {
        name: layer
        for layer, paragraph in enumerate(paragraphs)
        for name in MODULE_DECLARATION.findall(paragraph)
    }


def flatten_inline_module(module: re.Match[str]) -> str:
    """Drops a test module, and makes another's paths relative to its file."""
    name, body = module.groups()
    return "" if name == "tests" else re.sub(r"(?<!::)super::", "", body)


def read_modules() -> dict[ModulePath, str]:
    """Returns the code of each module, without comments, strings and tests."""
    modules = {}
    for file in SOURCE_DIRECTORY.rglob("*.rs"):
        path = file.relative_to(SOURCE_DIRECTORY).with_suffix("").parts
        if path not in [("lib",), ("main",)] and not path[-1].endswith("tests"):
            code = COMMENT_OR_STRING.sub("", file.read_text())
            code = INLINE_MODULE.sub(flatten_inline_module, code)
            modules[path[:-1] if path[-1] == "mod" else path] = code
    return modules


def expand_use_tree(tree: str) -> Iterator[ModulePath]:
    """Expands `a::{b, c::{self, d as e}}` to `a::b`, `a::c` and `a::c::d`."""
    path: list[str] = []
    group_starts = [0]
    for token in re.findall(r"\w+|[{},*]", re.sub(r" as \w+", "", tree) + ","):
        if token == "{":
            group_starts.append(len(path))
        elif token in ",}":
            if len(path) > group_starts[-1]:
                yield tuple(name for name in path if name != "self")
            if token == "}":
                group_starts.pop()
            del path[group_starts[-1] :]
        else:
            path.append(token)


class ImportResolver:
    def __init__(self, modules: dict[ModulePath, str]) -> None:
        self.modules = modules
        self.reexports = {
            (*module, path[-1]): self.make_absolute(module, path)
            for module, code in modules.items()
            for visibility, tree in USE_DECLARATION.findall(code)
            if visibility
            for path in expand_use_tree(tree)
        }

    def make_absolute(self, module: ModulePath, path: ModulePath) -> ModulePath:
        """Returns the empty path for an item of another crate."""
        if path[0] == "crate":
            return path[1:]
        if path[0] == "super":
            is_nested = path[1:2] == ("super",)
            return (
                self.make_absolute(module[:-1], path[1:]) if is_nested else module[:-1] + path[1:]
            )
        return module + path if (*module, path[0]) in self.modules else ()

    def find_defining_module(self, path: ModulePath) -> ModulePath:
        while path and path not in self.modules:
            path = self.reexports.get(path) or path[:-1]
        return path

    def list_imports(self, module: ModulePath) -> set[ModulePath]:
        code = self.modules[module]
        trees = [tree for _, tree in USE_DECLARATION.findall(code)]
        trees += INLINE_PATH.findall(USE_DECLARATION.sub("", code))
        paths = (self.make_absolute(module, path) for it in trees for path in expand_use_tree(it))
        return set(map(self.find_defining_module, paths)) - {(), module}


def find_violations() -> Iterator[str]:
    layers, resolver = read_layers(), ImportResolver(read_modules())
    imports = {module: resolver.list_imports(module) for module in resolver.modules}
    for module, imported in sorted(imports.items()):
        for name in sorted({path[0] for path in imported} - {module[0]}):
            if layers[name] <= layers[module[0]]:
                yield f"{'::'.join(module)} imports {name}, which is not in a lower layer"
    try:
        graphlib.TopologicalSorter(imports).prepare()
    except graphlib.CycleError as error:
        yield "import cycle: " + " <- ".join("::".join(module) for module in error.args[1])


if __name__ == "__main__":
    sys.exit("\n".join(find_violations()) or 0)
