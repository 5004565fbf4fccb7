"""What tells one Python target from another, so that stored evaluations outlive an edit that cannot change a result.

The code counts as Python reads it: without comments, layout or docstrings. The arguments of `surro.target` count by
what they came to, and only those that define the function: not `workers`, `timeout` or `vectorized`.
"""

import ast
import hashlib
import json
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from surro.targets.python import Declaration

_FIRST_FORMAT: dict[str, Any] = dict.fromkeys(["vectorized", "workers", "timeout", "version"], True) | {
    "target": dict.fromkeys(["name", "kind", "description", "fingerprint", "rows", "inputs_assumed"], True)
    | dict.fromkeys(["dropped_rows", "dropped_columns"], True)
    | {"inputs": {"__all__": {"name", "low", "high", "categories", "scale"}}}
    | {"outputs": {"__all__": {"name", "formula", "classes", "scale"}}}
}


def fingerprinted(
    declaration: Declaration, names: frozenset[str], source: bytes, neighbours: Mapping[Path, bytes]
) -> Declaration:
    """`names` are the function's in its file, and `neighbours` the modules that the file took from its own folder."""
    target = declaration.target
    digest = hashlib.sha256(_code(source, names))
    for path, content in neighbours.items():
        digest.update(hashlib.sha256(_code(content) if path.suffix == ".py" else content).digest())
    inputs = [column.model_dump(mode="json", exclude_defaults=True) for column in target.inputs]
    defining = [target.name, inputs, target.output_names, target.classes, declaration.version]
    digest.update(json.dumps(defining, sort_keys=True).encode())
    files = hashlib.sha256(b"".join([source, *neighbours.values()])).digest()
    return declaration.model_copy(
        update={
            "target": target.model_copy(update={"fingerprint": digest.hexdigest()}),
            "first_format_key": hashlib.sha256(
                files + declaration.model_dump_json(include=_FIRST_FORMAT).encode()
            ).hexdigest(),
        }
    )


@cache
def _code(source: bytes, own: frozenset[str] | None = None) -> bytes:
    try:
        return ast.unparse(_stripped(ast.parse(source), own)).encode(errors="backslashreplace")
    except RecursionError:  # a generated expression of thousands of terms
        return source


def _stripped(tree: ast.Module, own: frozenset[str] | None) -> ast.Module:
    """With `own`, this is the target's file, and what only other targets or the declarations use is left out too."""
    decorators, used_before = _decorator_names(tree), _names_read(tree)

    def declares(node: ast.AST) -> bool:
        return isinstance(node, ast.Call) and ast.unparse(node.func) in decorators

    for node in ast.walk(tree):
        if isinstance(node, ast.Call) and declares(node):
            node.args, node.keywords = [], []
        elif isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(node) is not None:
            del node.body[0]
    used = _names_read(tree)

    def is_foreign(node: ast.stmt, own: frozenset[str]) -> bool:
        match node:
            case ast.FunctionDef(name=name, decorator_list=[decorator]):
                return declares(decorator) and name not in own and name not in used
            case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
                return name in used_before - used
        return False

    if own is not None:
        tree.body = [node for node in tree.body if not is_foreign(node, own)]
    return tree


def _names_read(tree: ast.AST) -> set[str]:
    return {node.id for node in ast.walk(tree) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)}


def _decorator_names(tree: ast.AST) -> set[str]:
    """How the file's imports let it spell `surro.target`."""
    names = {"surro.target"}
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names |= {f"{alias.asname}.target" for alias in node.names if alias.name == "surro" and alias.asname}
        elif isinstance(node, ast.ImportFrom) and node.module == "surro":
            names |= {alias.asname or "target" for alias in node.names if alias.name in ("target", "*")}
    return names
