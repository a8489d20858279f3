"""The built-in models and methods: every `@described` function in a file of `models/` or `methods/`.

They are read from the source, not imported, so that the command can list and check their options without PyMC.
"""

import ast
import re
from collections.abc import Callable, Iterable
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any, Literal, NamedTuple

from mirzoo.errors import InputError
from mirzoo.provenance import docstring_entries

_PLAIN_TYPES = {"str": str, "int": int, "float": float, "bool": bool, "Iterable[str]": Iterable[str]}


class Parameter(NamedTuple):
    kind: Any  # the annotation, or the first of a union, if it is a plain type or a `Literal`; otherwise None
    meaning: str  # the first sentence of its entry in the docstring, if it has one


class Entry(NamedTuple):
    name: str
    module: str
    parameters: dict[str, Parameter]  # those after the study

    def function(self) -> Callable[..., Any]:
        return getattr(import_module(self.module), self.name)


def entries_in(package: Literal["models", "methods"]) -> list[Entry]:
    return [entry for entry in _entries() if entry.module.startswith(f"mirzoo.{package}.")]


@cache
def _entries() -> list[Entry]:
    found: dict[str, Entry] = {}
    for entry in [*_read("models"), *_read("methods")]:
        if (first := found.setdefault(entry.name, entry)) is not entry:
            files = " and ".join(f"{each.module.replace('.', '/')}.py" for each in (first, entry))
            raise InputError(f"{files} both have a @described function named {entry.name}. Rename one of the two.")
    return list(found.values())


def _read(package: str) -> list[Entry]:
    return [
        Entry(node.name, f"mirzoo.{package}.{path.stem}", _parameters(node))
        for path in sorted(Path(__file__).with_name(package).glob("[a-z]*.py"))
        if "@described" in (source := path.read_text(encoding="utf-8"))
        for node in ast.parse(source, path).body
        if isinstance(node, ast.FunctionDef) and "described" in map(ast.unparse, node.decorator_list)
    ]


def _parameters(function: ast.FunctionDef) -> dict[str, Parameter]:
    meanings: dict[str, str] = {}
    for entry in docstring_entries(ast.get_docstring(function) or "", "Parameters"):
        names, _, text = entry.partition("\n")
        first_sentence = re.split(r"(?<=\.) (?=[A-Z`])", " ".join(text.split()))[0]
        meanings |= dict.fromkeys(re.findall(r"\w+", names.partition(":")[0]), first_sentence)
    arguments = [*function.args.args[1:], *function.args.kwonlyargs]
    return {each.arg: Parameter(_kind(each.annotation), meanings.get(each.arg, "")) for each in arguments}


def _kind(annotation: ast.expr | None) -> Any:
    match annotation:
        case None:
            return None
        case ast.BinOp(first):
            return _kind(first)
        case ast.Subscript(ast.Name("Literal"), choices):
            return Literal[ast.literal_eval(choices)]
    return _PLAIN_TYPES.get(ast.unparse(annotation))
