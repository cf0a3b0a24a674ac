import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def reference_data():
    """The folder of public files with known answers, which the project does not ship."""
    folder = os.environ.get("LINEAL_REFERENCE_DATA")
    if not folder:
        pytest.skip("LINEAL_REFERENCE_DATA is not set")
    return Path(folder)
