"""Imports point down the list of layers, and one package talks to MLflow."""

import ast
from importlib.util import resolve_name
from pathlib import Path

import crosscurve

PACKAGE = Path(crosscurve.__file__).parent
# From the top. Modules on one line may import each other.
LAYERS = [
    {"__main__", "cli", "flags", "project", "starter"},
    {"__init__", "api", "request", "result", "folder", "terminal", "predicting"},
    {"stages"},
    {"tracking"},
    {"report"},
    {"deploy", "estimators"},
    {"analysis"},
    {"engine"},
    {"metrics", "decisions"},
    {"learners"},
    {"graphical"},
    {"data"},
    {"config"},
    {"compiled", "errors", "filenames", "progress"},
]
DEPTH = {name: depth for depth, names in enumerate(LAYERS) for name in names}


def part_of(path):
    return path.relative_to(PACKAGE).parts[0].removesuffix(".py")


def imports():
    """Each file with each dotted name that it imports, inside functions too."""
    for path in sorted(PACKAGE.rglob("*.py")):
        package = ".".join(path.relative_to(PACKAGE.parent).parts[:-1])
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from ((path, alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                base = resolve_name("." * node.level + (node.module or ""), package)
                yield from ((path, f"{base}.{alias.name}") for alias in node.names)


def test_every_module_has_a_layer():
    assert {part_of(path) for path in PACKAGE.rglob("*.py")} <= set(DEPTH)


def test_imports_point_down():
    upward = []
    for path, name in imports():
        package, part, *_ = *name.split("."), "__init__"
        if package == "crosscurve" and DEPTH.get(part, DEPTH["__init__"]) < DEPTH[part_of(path)]:
            upward.append(f"{path.relative_to(PACKAGE)} imports {name}")
    assert upward == []


def test_only_tracking_imports_mlflow():
    assert {part_of(path) for path, name in imports() if name.split(".")[0] == "mlflow"} == {
        "tracking"
    }
