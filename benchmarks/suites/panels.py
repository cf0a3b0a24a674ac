"""Absorbed effects, clusters and instruments."""

from benchmarks import panels
from benchmarks.suites.common import K
from benchmarks.timing import Case

# pyfixest's default solver gives up on the poorly linked panel, so it runs only on the other.
PEERS = ("r.fixest", "pyfixest.panel_by_lsmr")
TWO, THREE = ("person", "firm"), ("person", "firm", "year")


def cases():
    def case(name, linked, effects, clusters=("firm",), instruments=False):
        settings = {"effects": effects, "clusters": clusters, "instruments": instruments}
        problem = panels.panel(100 * K, linked)
        goals = {(*PEERS, *["pyfixest.panel"] * linked): 2}
        return Case(f"{name}, 1M rows", problem, "lineal.panel", goals, panels.slopes, settings)

    for links, linked in (("well", True), ("poorly", False)):
        yield case(f"two effects, {links} linked", linked, TWO)
        yield case(f"three effects, {links} linked", linked, THREE)
    yield case("three effects, two-way clusters", True, THREE, ("person", "firm"))
    yield case("three effects, instruments", True, THREE, instruments=True)
