"""Figures appear in a new Jupyter kernel that has imported nothing but lineal."""

import base64
import re

import pytest
from jupyter_client.manager import start_new_kernel

SET_UP = """
import sys, lineal
houses = lineal.datasets.california_housing().head(200)
figures = lineal.fit(houses, "MedHouseVal").figures(houses)
"""


@pytest.fixture(scope="module")
def shown(tmp_path_factory):
    """A function that runs a cell, and gives each thing that it displayed by its media types."""
    with pytest.MonkeyPatch.context() as patch:
        # The developer's own kernels and start-up files must play no part.
        for name in ("IPYTHONDIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR"):
            patch.setenv(name, str(tmp_path_factory.mktemp("jupyter")))
        patch.delenv("MPLBACKEND", raising=False)
        manager, client = start_new_kernel()

    def run_cell(code):
        messages = []
        reply = client.execute_interactive(code, output_hook=messages.append, timeout=300)
        assert reply["content"]["status"] == "ok", reply["content"]
        return [each["content"]["data"] for each in messages if "data" in each["content"]]

    try:
        assert run_cell(SET_UP) == []
        yield run_cell
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)


def is_picture(text):
    return base64.b64decode(text).startswith(b"\x89PNG")


@pytest.mark.parametrize(
    "cell",
    ['figures["residuals"]', 'lineal.compare(houses, "MedHouseVal", textbook=True).figure()'],
)
def test_a_figure_appears_once(shown, cell):
    (output,) = shown(cell)
    assert is_picture(output["image/png"])


def test_all_the_figures_appear_together(shown):
    (output,) = shown("figures")
    pictures = set(re.findall(r'src="data:image/png;base64,([^"]+)"', output["text/html"]))
    assert len(pictures) == 5
    assert all(map(is_picture, pictures))


def test_pyplot_is_neither_needed_nor_in_the_way(shown):
    assert shown('"matplotlib.pyplot" in sys.modules') == [{"text/plain": "False"}]
    shown("%matplotlib inline")
    (output,) = shown('figures["qq"]')
    assert is_picture(output["image/png"])
