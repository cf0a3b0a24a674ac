import ast
import os
import re
import socket
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest

import lineal

ROOT = Path(__file__).parent.parent
PACKAGE = ROOT / "src" / "lineal"
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
OPTIONAL = {"dask", "distributed", "matplotlib", "pandas", "pyreadstat", "sklearn", "sqlglot"}
COMMAND = "from lineal.cli import main; main()"
HIDE = """
from importlib.machinery import PathFinder
find = PathFinder.find_spec
PathFinder.find_spec = lambda name, *rest: None if name in {} else find(name, *rest)
"""


def run_without(modules, program, *arguments, **options):
    """Run a program in a Python where these modules seem not to be installed."""
    command = [sys.executable, "-c", HIDE.format(modules) + program, *arguments]
    return subprocess.run(command, capture_output=True, text=True, **options)


def imported_packages(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module.split(".")[0]


@pytest.fixture(scope="module")
def unpacked_wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        wheel.extractall(folder)
    return folder


@pytest.mark.parametrize(
    "name",
    [
        "lineal/py.typed",
        "lineal/datasets/california_housing.parquet",
        "lineal/datasets/CREDIT.md",
        "lineal/presentation/page.css",
        f"lineal-{lineal.__version__}.dist-info/licenses/LICENSE",
    ],
)
def test_the_wheel_holds(unpacked_wheel, name):
    assert (unpacked_wheel / name).is_file()


def test_the_wheel_runs_the_demo_without_extras(unpacked_wheel, tmp_path):
    program = f"import lineal; print(lineal.__file__); {COMMAND}"
    environment = {**os.environ, "PYTHONPATH": str(unpacked_wheel)}
    done = run_without(OPTIONAL, program, "demo", cwd=tmp_path, env=environment)
    assert done.returncode == 0, done.stderr
    assert done.stdout.startswith(str(unpacked_wheel))
    assert (tmp_path / "lineal-demo" / "predictions.csv").is_file()


def test_the_dependencies_are_what_the_source_imports():
    imported = {name for path in PACKAGE.rglob("*.py") for name in imported_packages(path)}
    # `compression` joined the standard library in Python 3.14.
    required = imported - sys.stdlib_module_names - OPTIONAL - {"compression", "lineal"}
    declared = {re.match(r"[\w-]+", line)[0].replace("-", "_") for line in PROJECT["dependencies"]}
    assert required == declared


def test_every_dependency_has_a_lower_bound():
    extras = PROJECT["optional-dependencies"]
    lines = PROJECT["dependencies"] + extras["plot"] + extras["sklearn"] + extras["dask"]
    assert [line for line in lines if ">=" not in line] == []


@pytest.mark.parametrize(
    ("extra", "option"),
    [("plot", "--report=report.html"), ("dask", "--scheduler=tcp://127.0.0.1:{port}")],
)
def test_a_missing_extra_gives_the_command_that_installs_it(extra, option, tmp_path):
    (tmp_path / "rows.csv").write_text("x,y\n1,2\n2,3\n3,5\n4,4\n")
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        option = option.format(port=reserved.getsockname()[1])
        done = run_without(OPTIONAL, COMMAND, "fit", "rows.csv", "-y", "y", option, cwd=tmp_path)
    assert done.returncode != 0
    assert f'pip install ".[{extra}]"' in done.stderr
    assert "Traceback" not in done.stderr


PANDAS_PROGRAM = """
import numpy as np, pandas as pd, lineal
x = np.arange(24)
side = np.where(x % 3, "north", "south")
y = 1 + 2 * x + 5 * (side == "south") + np.sin(x) / 1000
for text, number in [("object", "float64"), ("string", "Int64"), ("category", "Float64")]:
    frame = pd.DataFrame({"x": x, "side": side, "y": y}).astype({"x": number, "side": text})
    predicted = lineal.fit(frame, "y").predict(frame)
    assert lineal.metrics.max_error(frame["y"], predicted) < 0.01
"""


def test_pandas_frames_need_no_pyarrow():
    done = run_without({"pyarrow"}, PANDAS_PROGRAM)
    assert done.returncode == 0, done.stderr


def test_editors_see_every_public_name():
    """They read the stub, from which Python also loads each name on first use."""
    tree = ast.parse((PACKAGE / "__init__.pyi").read_text("utf-8"))
    names = [node.names[0].asname for node in tree.body if isinstance(node, ast.ImportFrom)]
    assert sorted(names) == dir(lineal)
    assert {getattr(lineal, name).__name__.split(".")[-1] for name in names} == set(names)
