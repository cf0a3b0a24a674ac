"""Plain dense linear algebra, as an oracle for the tests of this folder."""

import json

import numpy as np
import pandas as pd


def close(ours, theirs, rtol=1e-8):
    np.testing.assert_allclose(np.asarray(ours, float), np.asarray(theirs, float), rtol=rtol)


def study(rng, count=240):
    """An unbalanced panel with three categories, two numbers, weights and uneven errors."""
    table = pd.DataFrame(
        {
            "a": rng.choice(list("pqr"), count, p=[0.5, 0.3, 0.2]),
            "b": rng.choice(list("uv"), count, p=[0.6, 0.4]),
            "c": rng.choice(list("klm"), count),
            "x": rng.normal(5, 1, count),
            "z": rng.lognormal(0, 0.5, count),
            "dose": rng.choice([0.5, 1, 2, 4], count),
            "firm": rng.integers(0, 40, count),
            "year": rng.integers(2000, 2031, count),
            "w": rng.uniform(0.3, 3, count),
            "copies": rng.integers(1, 4, count),
        }
    )
    shock = rng.normal(size=40)[table.firm] + rng.normal(size=count) * table.z
    table["y"] = table.x * (1 + (table.a == "q")) + (table.b == "v") + np.log(table.dose) + shock
    return table


def indicators(*columns):
    """One column for each combination of levels that occurs."""
    return pd.get_dummies(pd.Series(list(zip(*columns, strict=True)))).to_numpy(float)


def residual_and_rank(y, *blocks):
    X = np.column_stack([np.zeros(len(y)), *blocks])
    coef, _, rank, _ = np.linalg.lstsq(X, y, rcond=1e-10)
    return np.square(y - X @ coef).sum(), rank


def published(reference_data, file, **options):
    """The path of a public study, and R's results for these options of `fit`."""
    folder = reference_data / "research"
    entries = json.loads((folder / "expected.json").read_text("utf-8"))
    (entry,) = [own for own in entries if own["file"] == file and own["lineal"] == options]
    return folder / file, entry["result"]
