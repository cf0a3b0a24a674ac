"""The options that say how a fit is scored."""

from dataclasses import dataclass

from lineal.data.opening import Needs
from lineal.data.source import Source
from lineal.data.splits.base import Folds, Holdout, Split
from lineal.data.splits.random import RandomSplit


@dataclass(frozen=True, slots=True)
class Validation:
    test_size: float | None = None
    cv: int | None = None
    seed: int = 0
    diagnose: bool | None = None

    @property
    def split(self) -> Split:
        return RandomSplit(int(self.seed))

    @property
    def needs_rows(self) -> str | None:
        """The option, if any, whose result cannot be updated from a summary."""
        return "test_size" if self.test_size else "cv" if self.cv else None

    def needs(self, makes_folds: bool) -> Needs:
        splits = self.test_size or self.cv or makes_folds
        # The residual checks name rows by their number.
        return self.split.needs if splits else Needs(positions=bool(self.diagnose))

    def holdout(self, source: Source) -> Holdout | None:
        if self.test_size is None:
            return None
        return Holdout(self.split, self.split.cut(source, float(self.test_size)))

    def folds(self, source: Source, unless_given: int | None = None) -> Folds | None:
        count = self.cv or unless_given
        return self.split.folds(source, int(count)) if count else None

    def wants_metrics(self, source: Source) -> bool:
        """Whether to read the rows again for the MAE, which no summary can give."""
        if self.diagnose is not None:
            return self.diagnose
        origin = source.origin
        return origin.is_small if origin.array_width is None else self.test_size is not None
