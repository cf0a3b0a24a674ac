"""People who work for firms over ten years, and the exact slopes with their effects absorbed."""

from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.accuracy import digits

YEARS, PEOPLE_A_FIRM = 10, 100_000 / 4_300


@dataclass
class Panel:
    table: pl.DataFrame  # person, firm, year, x0, x1, x2, the instruments z0 and z1, and y
    folder: Path
    path: Path | None = None
    cleanup: ExitStack = field(default_factory=ExitStack, init=False)


def panel(people, well_linked=True):
    """Well linked, a fifth move to any firm each year. Otherwise one in fifty moves next door."""

    def build(workspace):
        rng = np.random.default_rng(5)
        count = workspace.rows(people)
        firms, shape = round(min(count, 100_000) / PEOPLE_A_FIRM), (count, YEARS)
        moves = rng.integers(firms, size=shape) if well_linked else rng.choice([-1, 1], shape)
        moves *= rng.random(shape) < (0.2 if well_linked else 0.02)
        firm = ((rng.integers(firms, size=(count, 1)) + moves.cumsum(axis=1)) % firms).ravel()
        person, year = np.divmod(np.arange(count * YEARS), YEARS)
        effects = sum(rng.standard_normal(key.max() + 1)[key] for key in (person, firm, year))
        x0, x1, x2, z0, z1, error = rng.standard_normal((6, len(firm)))
        x0, x2 = x0 + effects / 2, x2 + (z0 + z1 + error + effects) / 2
        y = x0 - x1 / 2 + 2 * x2 + effects + error
        keys = {"person": person, "firm": firm, "year": 2000 + year}
        numbers = {"x0": x0, "x1": x1, "x2": x2, "z0": z0, "z1": z1, "y": y}
        return Panel(pl.DataFrame(keys | numbers), workspace.folder)

    return build


def stored_panel(people):
    def build(workspace):
        made = panel(people)(workspace)
        path = workspace.folder / f"panel-{made.table.height}.parquet"
        if not path.exists():
            made.table.write_parquet(path.with_stem("draft"))
            path.with_stem("draft").rename(path)
        return replace(made, path=path)

    return build


def formula(effects, instruments=False):
    """lineal, fixest and pyfixest all read this."""
    absorbed = " + ".join(effects)
    return (
        f"y ~ x0 + x1 | {absorbed} | x2 ~ z0 + z1"
        if instruments
        else f"y ~ x0 + x1 + x2 | {absorbed}"
    )


def slopes(problem, answer, effects, instruments=False, **_):
    """The answer has the slopes of x0, x1 and x2."""
    within = _within(problem.table, effects)
    X, y = within[:, :3], within[:, -1]
    if instruments:
        Z = within[:, [0, 1, 3, 4]]
        X = Z @ np.linalg.lstsq(Z, X)[0]
    return digits(answer, np.linalg.lstsq(X, y)[0])


def _within(table, effects):
    """Less the first effect's means, and less the fit on the others by a dense factorisation."""
    from scipy import linalg, sparse

    def indicators(name):
        codes = np.unique(table[name].to_numpy(), return_inverse=True)[1]
        return sparse.csr_array((np.ones(len(codes)), (np.arange(len(codes)), codes)))

    first, others = indicators(effects[0]), sparse.hstack(list(map(indicators, effects[1:])), "csr")
    averaging = sparse.diags_array(1 / first.sum(axis=0)) @ first.T
    gram = (others.T @ others - (others.T @ first) @ (averaging @ others)).toarray()
    # A slight ridge makes the matrix definite. Each round removes what the last one left.
    factor = linalg.cho_factor(gram + 1e-9 * np.diag(others.sum(axis=0)))
    values = table["x0", "x1", "x2", "z0", "z1", "y"].to_numpy()
    for _ in range(4):
        values = values - first @ (averaging @ values)
        values = values - others @ linalg.cho_solve(factor, others.T @ values)
    return values - first @ (averaging @ values)
