"""Imports run one way, in the core and in Python."""

import ast
import re
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
COMMANDS = ["pretrain", "finetune", "predict", "evaluate", "augment", "stress", "distil", "relabel"]
LAYERS = ["options", "console", "storage", "models", "data", "engines", "results", "classifier"]
LAYERS += ["shortcuts", "training", "prediction", "relabelling", "cli", *COMMANDS]


def python_imports(package):
    """Each module of a package, with all that it imports, within functions too."""
    found = {}
    for path in package.rglob("*.py"):
        names = set()
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                names |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                names |= {node.module, *(f"{node.module}.{alias.name}" for alias in node.names)}
        found[".".join(path.relative_to(package.parent).with_suffix("").parts)] = names
    return found


def test_each_part_of_the_trainer_imports_only_those_below_it():
    for module, names in python_imports(ROOT / "trainer").items():
        layer = module.split(".")[1]
        for name in names:
            package, *inner = name.split(".")
            if package == "trainer" and inner:
                assert LAYERS.index(inner[0]) <= LAYERS.index(layer), (module, name)
            assert package not in ("tensorflow", "jax") or module.startswith(
                f"trainer.engines.{package}"
            )
            assert package != "keras" or module == "trainer.models.ops"


@pytest.mark.parametrize("package", ["trainer", "python/ctprep"])
def test_python_has_no_circle(package):
    graph = python_imports(ROOT / package)
    assert len(list(TopologicalSorter(graph).static_order())) >= len(graph) > 10


def rust_paths(tree, above=()):
    """The paths in a `use` tree such as `a::{b, c::{d, e}}`."""
    head, _, rest = tree.partition("{")
    path = (*above, *re.findall(r"\w+", head.partition(" as ")[0]))
    depth, start = 0, 0
    for at, character in enumerate(rest):
        depth += (character == "{") - (character == "}")
        if (character == "," and depth == 0) or depth < 0:
            yield from rust_paths(rest[start:at], path)
            start = at + 1
    if not rest:
        yield path


def test_no_two_modules_of_the_core_that_lie_side_by_side_import_each_other():
    """A module may use what its own folder's `mod.rs` defines, as Rust's modules do."""
    source = ROOT / "crates/ctprep-core/src"
    modules = {
        tuple(
            part for part in path.relative_to(source).with_suffix("").parts if part != "mod"
        ): path
        for path in source.rglob("*.rs")
        if path.stem not in ("lib", "tests")
    }
    graph = {}
    for module, path in modules.items():
        code = re.sub(r"//.*", "", path.read_text().partition("#[cfg(test)]\nmod tests {")[0])
        trees = re.findall(r"\b(?:crate|super)::(?:\w+::)*(?:\{[^;]*\}(?=;)|\w+)", code)
        for first, *rest in (path for tree in trees for path in rust_paths(tree)):
            target = (*(() if first == "crate" else module[:-1]), *rest)
            shared = next(
                (
                    n
                    for n, pair in enumerate(zip(module, target, strict=False))
                    if len(set(pair)) > 1
                ),
                None,
            )
            if shared is not None and target[: shared + 1] in modules:
                graph.setdefault(module[: shared + 1], set()).add(target[: shared + 1])
    assert ("job",) in graph["output",]
    TopologicalSorter(graph).prepare()
