import subprocess
import sys

PROGRAM = """
import inspect, sys
sys.modules["sklearn"] = None
import lineal
from lineal import *
from lineal import Ridge
assert fit is lineal.fit and metrics.mae([1], [3]) == 2
assert hasattr(lineal, "Lasso") and inspect.getmembers(lineal)
try:
    Ridge(alpha=2)
except LinealError as error:
    print(error)
"""


def test_only_using_an_estimator_needs_the_extra():
    done = subprocess.run([sys.executable, "-c", PROGRAM], capture_output=True, text=True)
    assert done.stderr == ""
    assert "pip install" in done.stdout
