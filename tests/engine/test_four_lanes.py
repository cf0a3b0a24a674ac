"""The kernels have one form for AVX-512 and one for other processors. This forces the second."""

import os
import subprocess
import sys
from pathlib import Path

import llvmlite.binding
import pytest

from lineal.kernels.vectors import LANES

TESTS = Path(__file__).parent.parent
PROGRAM = """
import sys, pytest
from lineal.kernels.vectors import LANES
assert LANES == 4
sys.exit(pytest.main(sys.argv[1:]))
"""


@pytest.mark.skipif(LANES == 4, reason="every other test uses four lanes on this processor")
def test_the_kernels_pass_their_tests_without_avx_512():
    features = llvmlite.binding.get_host_cpu_features()
    older = ",".join(f"+{name}" for name in ("avx", "avx2", "fma") if features[name])
    files = [TESTS / "engine", TESTS / "scale" / "test_groups.py"]
    chosen = "by_kernel or stated_noise or (exact_arithmetic and stacked)"
    done = subprocess.run(
        [sys.executable, "-c", PROGRAM, "-q", "-p", "no:cacheprovider", "-k", chosen, *files],
        env=os.environ | {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": older},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
