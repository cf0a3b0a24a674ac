"""Bringing a saved model up to today's format, one version at a time."""

from collections.abc import Callable
from typing import Any

from lineal.checking import require
from lineal.design.design import array_design
from lineal.design.rules import FORMAT_1_RULES
from lineal.design.saved import write_design

Document = dict[str, Any]


def _from_version_1(saved: Document) -> None:
    design = saved["design"]
    if design.pop("kind") == "array":
        require(design["width"] == len(saved["terms"]), "the width")
        design = write_design(array_design(design["width"], design["intercept"], design["float32"]))
    else:
        design["bases"] = design.pop("polynomials")
    design |= {
        "rules": FORMAT_1_RULES.to_json(),
        "all_levels": False,
        "means": {},
        "format_1": True,
    }
    saved["design"] = design
    saved["training"] |= {"split_by": None, "time": None, "cut": saved["training"]["test_size"]}
    saved["training"]["unseen"] = "error"
    if saved["uncertainty"]:
        saved["uncertainty"]["aliases"] = None
    if saved["uncertainty"] and (absorbed := saved["uncertainty"]["absorbed"]):
        absorbed["f"] = saved["stats"].get("absorbed_f")
        absorbed["df"] = len(absorbed["weights"]) - 2


# The step from each version to the next.
_STEPS: tuple[Callable[[Document], None], ...] = (_from_version_1,)
VERSION = len(_STEPS) + 1


def migrate(saved: Document, version: int) -> Document:
    for step in _STEPS[version - 1 :]:
        step(saved)
    return saved
