import numpy as np
import polars as pl
import pytest


@pytest.fixture
def shops():
    rng = np.random.default_rng(1)
    area, age = rng.uniform(20, 200, 300), rng.normal(30, 8, 300)
    town = rng.choice(["Ayr", "Bath", "Cork"], 300)
    sales = 400 + 3 * area - 2 * age + 40 * (town == "Cork") + rng.normal(0, 25, 300)
    return pl.DataFrame({"area": area, "age": age, "town": town, "sales": sales})


@pytest.fixture
def awkward(shops):
    """Names that mean something to a browser, a terminal or matplotlib."""
    levels = {"Ayr": "$a$", "Bath": "</td><img src=x>", "Cork": "東京\x1b[31m\u202e"}
    names = {
        "area": "<script>alert(1)</script>",
        "age": "_$a_{$ " + "面積" * 30,
        "sales": "$y$ & 価",
    }
    return shops.with_columns(pl.col("town").replace(levels)).rename(names)
