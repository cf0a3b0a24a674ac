import numpy as np
import pytest

import lineal
from lineal import LinealError


@pytest.mark.parametrize(
    "name", ["intercept", "shuffle", "standardize", "positive", "diagnose", "day_first", "header"]
)
def test_text_is_no_flag(name):
    with pytest.raises(LinealError, match=f"`{name}` must be True or False, not 'no'"):
        lineal.fit({"x": [1, 2, 3], "y": [1, 2, 4]}, "y", **{name: "no"})


def test_a_model_of_arrays_takes_every_file_option(rng):
    X, y = rng.normal(size=(20, 2)), rng.normal(size=20)
    model = lineal.fit(X, y)
    np.testing.assert_allclose(model.predict(X, scheduler=None, na=None), model.predict(X))
