"""A long descent, as someone at a terminal sees it."""

import os
import signal
import subprocess
import sys

import pytest

import lineal

pty, termios = pytest.importorskip("pty"), pytest.importorskip("termios")


def test_progress_shows_and_ctrl_c_stops_it(tmp_path):
    lineal.datasets.california_housing().head(2000).write_csv(tmp_path / "houses.csv")
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    line = "-m lineal fit houses.csv -y MedHouseVal --solver sgd --epochs 3000000 --save m.json"
    with subprocess.Popen(
        [sys.executable, *line.split()], cwd=tmp_path, stdout=subprocess.PIPE, stderr=terminal
    ) as process:
        os.close(terminal)
        shown = b""
        while b"Descending" not in shown:
            shown += os.read(screen, 1000) or pytest.fail("it ended with no progress shown")
        process.send_signal(signal.SIGINT)
        assert (process.communicate()[0], process.returncode) == (b"", 130)
    os.close(screen)
    assert os.listdir(tmp_path) == ["houses.csv"]
