import io
import json
import shlex
from dataclasses import dataclass

import polars as pl
import pytest

from lineal.cli.process import run


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out, parse_constant=pytest.fail)

    @property
    def table(self):
        assert self.status == 0, self.err
        return pl.read_csv(self.out.encode())

    @property
    def estimates(self):
        return {row["term"]: row["estimate"] for row in self.json["coefficients"]}


@pytest.fixture
def shell(tmp_path, monkeypatch, capsys):
    """Run a command line in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def call(line, stdin=b""):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        status = run(shlex.split(line))
        return Outcome(status, *capsys.readouterr())

    return call


@pytest.fixture
def shops(tmp_path, rng):
    """shops.csv, where y is about 1 + 2a - 3b, and 5 more in the south."""
    a, b, noise = rng.standard_normal((3, 120))
    south = rng.random(120) < 0.5
    side = ["south" if value else "north" for value in south]
    frame = pl.DataFrame({"a": a, "b": b, "side": side, "y": 1 + 2 * a - 3 * b + 5 * south + noise})
    frame.write_csv(tmp_path / "shops.csv")
    return frame


@pytest.fixture
def saved(shell, shops):
    """model.json, fitted on shops.csv."""
    return shell("fit shops.csv -y y --save model.json --json").json
