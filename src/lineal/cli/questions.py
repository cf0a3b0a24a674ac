"""The options of `lineal show` that ask a saved model for a table or a test."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import click

import lineal
from lineal.cli.options import PATH, column, option, require, together
from lineal.cli.output import print_json

if TYPE_CHECKING:
    from lineal.api.model import Model

declared = together(
    option(
        "--anova", type=click.IntRange(1, 3), metavar="TYPE", help="The ANOVA table: 1, 2 or 3."
    ),
    option("--against", type=PATH, metavar="MODEL", help="The F test against a nested model."),
    option("--covariance-matrix", is_flag=True, help="The coefficients' covariances."),
    option("--contrast", multiple=True, help="Estimate a sum such as 'a - b' (repeatable)."),
    option("--test", multiple=True, help="Test equations such as 'a = b' together (repeatable)."),
    column("--means", multiple=True, help="The adjusted means of this category (repeatable)."),
    option("--pairwise", is_flag=True, help="Give the differences of the means, by Tukey."),
    option("--at", multiple=True, metavar="COLUMN=VALUE", help="Hold a column here for --means."),
    option("--slopes", is_flag=True, help="Each column's marginal effect, averaged over DATA."),
    option("--level", type=float, help="The coverage of these intervals (default: 0.95)."),
    option("--effects", is_flag=True, help="The estimate of each absorbed effect's levels."),
)


@dataclass(frozen=True)
class Questions:
    anova: int | None
    against: str | None
    covariance_matrix: bool | None
    contrast: tuple[str, ...]
    test: tuple[str, ...]
    means: tuple[str, ...]
    pairwise: bool | None
    at: tuple[str, ...]
    slopes: bool | None
    level: float | None
    effects: bool | None

    def __post_init__(self) -> None:
        require(self.means or not (self.pairwise or self.at), "--pairwise and --at need --means.")
        require(all("=" in pair for pair in self.at), "--at takes COLUMN=VALUE.")
        require(
            self.level is None or self.contrast or self.means or self.slopes,
            "--level needs --contrast, --means or --slopes.",
        )

    def answers(self, model: Model, data: Any, reading: Mapping[str, Any]) -> dict[str, Any]:
        """A frame or a mapping for each question that was asked."""
        at = dict(pair.rsplit("=", 1) for pair in self.at)
        level = 0.95 if self.level is None else self.level
        ways: dict[str, Any] = {
            "anova": lambda: model.joint_tests(self.anova or 2),
            "against": lambda: model.f_test(lineal.load(self.against or "")),
            "covariance_matrix": model.covariance_matrix,
            "contrast": lambda: model.contrast(*self.contrast, level=level),
            "test": lambda: model.test(*self.test),
            "means": lambda: model.means(self.means, bool(self.pairwise), at=at, level=level),
            "slopes": lambda: model.slopes(data, level, **reading),
            "effects": model.effects,
        }
        return {name: answer() for name, answer in ways.items() if getattr(self, name)}


def print_answers(answers: Mapping[str, Any], as_json: bool) -> None:
    from lineal.presentation.text import frame_text, mapping_text

    if as_json:
        plain = {n: own if isinstance(own, dict) else own.to_dicts() for n, own in answers.items()}
        print_json(plain)
    else:
        texts = (
            mapping_text(a) if isinstance(a, dict) else frame_text(a) for a in answers.values()
        )
        click.echo("\n\n".join(texts))
