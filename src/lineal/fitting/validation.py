"""The options that say how a fit is scored."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, Literal

from lineal.data.opening import Needs
from lineal.data.source import Source
from lineal.data.splits import choose_split
from lineal.data.splits.base import Folds, Holdout, Split
from lineal.errors import LinealError, option
from lineal.keywords import Options


@dataclass(frozen=True, slots=True)
class Validation:
    test_size: float | None = None
    cv: int | Literal["loo"] | None = None
    seed: int = 0
    diagnose: bool | None = None
    split_by: Any = None  # a column's name, or one label a row
    time: str | None = None

    @staticmethod
    def of(options: Options, method_needs: Needs, makes_folds: bool) -> Validation:
        """Keep only the columns that will split rows, and refuse those that would do nothing."""
        asked = options.build(Validation)
        if asked.time is not None and not isinstance(asked.time, str):
            raise LinealError(f"{option('time')} takes the name of a column.")
        if isinstance(asked.split_by, list | tuple) and len(asked.split_by) == 1:
            asked = replace(asked, split_by=str(asked.split_by[0]))
        if asked.split_by is not None and asked.time is not None:
            raise LinealError(f"{option('split_by')} cannot be used with {option('time')}.")
        if not (asked.needs_rows or makes_folds):
            if asked.split_by is not None or (asked.time and not method_needs.time):
                raise LinealError(
                    f"{option('time' if asked.time else 'split_by')} says how rows are held out, "
                    f"so it needs {option('test_size')} or {option('cv')}."
                )
            return replace(asked, time=None) if asked.time else asked
        if asked.split_by is None and asked.time is None:
            # Whole clusters stay together. A method's first key is its first way of clustering.
            clusters = method_needs.keys.values() if "cluster" in options.given else ()
            asked = replace(asked, split_by=next(iter(clusters), None))
        if asked.cv == "loo" and (asked.split_by is not None or asked.time):
            other = next(name for name in ("split_by", "time", "cluster") if name in options.given)
            raise LinealError(
                f"{option('cv', 'loo')} leaves out single rows, so it cannot be used with "
                f"{option(other)}. Give a number of folds."
            )
        return asked

    @property
    def split(self) -> Split:
        return choose_split(int(self.seed), self.split_by, self.time)

    @property
    def needs_rows(self) -> str | None:
        """The option, if any, that keeps some rows from the fit."""
        return "test_size" if self.test_size else "cv" if self.cv else None

    def needs(self, makes_folds: bool) -> Needs:
        # The residual checks name rows by their number.
        checks = Needs(positions=bool(self.diagnose))
        return checks + self.split.needs if self.needs_rows or makes_folds else checks

    def holdout(self, source: Source) -> Holdout | None:
        if self.test_size is None:
            return None
        return Holdout(self.split, self.split.cut(source, float(self.test_size)))

    def folds(self, source: Source, unless_given: int | None = None) -> Folds | None:
        count = self.cv or unless_given
        return None if count is None or count == "loo" else self.split.folds(source, int(count))

    def wants_metrics(self, source: Source) -> bool:
        """Whether to read the rows again for the MAE, which no summary can give."""
        if self.diagnose is not None:
            return self.diagnose
        origin = source.origin
        return origin.is_small if origin.array_width is None else self.test_size is not None
