import json

import numpy as np
import pytest

from lineal.data.readers import open_table
from lineal.data.reading import Reading
from tests.columns.support import encoded


def given(arguments, flag):
    joined = [text for argument in arguments for text in argument.split("=", 1)]
    return tuple(joined[place + 1] for place, text in enumerate(joined) if text == flag)


def test_public_files_give_the_known_rows_terms_and_error(reference_data):
    for case in json.loads((reference_data / "expected.json").read_text()):
        arguments = case["arguments"]
        fitted = encoded(
            open_table(reference_data / case["file"], Reading()),
            target=given(arguments, "--target")[0],
            features=given(arguments, "--feature") or None,
            exclude=given(arguments, "--exclude"),
            na=given(arguments, "--na"),
        )
        assert {"(intercept)", *fitted.columns} == case["estimates"].keys()
        assert len(fitted.y) == case["rows"]
        X, y = np.array(list(fitted.columns.values())).T, fitted.y - fitted.y.mean()
        X = (X - X.mean(axis=0)) / X.std(axis=0)
        residuals = y - X @ np.linalg.lstsq(X, y, rcond=1e-10)[0]
        assert np.mean(residuals**2) == pytest.approx(case["mse"], rel=1e-10)
