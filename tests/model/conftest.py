import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def shops(rng):
    """A table with two numbers, a category, weights, counts, clusters and uneven errors."""
    count = 400
    table = pd.DataFrame(
        {
            "area": rng.lognormal(4, 0.4, count),
            "age": rng.integers(1, 60, count).astype(float),
            "zone": rng.choice(["east", "north", "south", "west"], count),
            "w": rng.uniform(0.2, 3, count),
            "copies": rng.integers(1, 4, count),
            "town": rng.integers(0, 35, count),
        }
    )
    noise = rng.standard_normal(count) * np.sqrt(table.area)
    table["price"] = 200 + 2 * table.area - table.age + 9 * (table.zone == "south") + noise
    return table
