import pytest

from lineal import threads
from lineal.solvers.passes import choice, rows, selection
from lineal.solvers.quantile import search


@pytest.fixture(autouse=True)
def one_blas_thread():
    """The matrices here are so small that BLAS's threads would mostly wait for each other."""
    with threads.single_threaded_blas():
        yield


@pytest.fixture(params=["all at once", "kept bands", "read again"])
def route(request, monkeypatch):
    """Lowers the limits, so that a few thousand rows go the way that millions would."""
    if request.param != "all at once":
        monkeypatch.setattr(rows, "PIECE_CELLS", 10_000)
        monkeypatch.setattr(rows, "SAMPLE_ROWS", 600)
        monkeypatch.setattr(selection, "MOST_VALUES", 20)
        monkeypatch.setattr(search, "FEW_CELLS", 100)
        monkeypatch.setattr(search, "LEAST_CORE_ROWS", 100)
    if request.param == "kept bands":
        monkeypatch.setattr(choice, "WORTH_A_VIEW", 0)
    if request.param == "read again":
        monkeypatch.setattr(rows, "KEPT_CELLS", 0)
        monkeypatch.setattr(rows, "SAMPLE_ROWS", 120)
        monkeypatch.setattr(search, "BAND_CELLS", 10_000)
    return request.param
