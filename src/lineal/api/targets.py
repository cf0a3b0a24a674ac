"""`lineal.fit_targets`"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Unpack

from lineal.api.fit import fit
from lineal.api.model import Model
from lineal.arrays import require_aligned
from lineal.data import inputs
from lineal.data.encoding.roles import find_column
from lineal.data.encoding.sharing import SharedRows
from lineal.data.opening import Needs, open_table_source
from lineal.data.readers.forking import refuse_if_stuck
from lineal.data.source import Roles
from lineal.design.design import bare
from lineal.errors import LinealError, listed, option
from lineal.fitting.describe import describe
from lineal.fitting.methods.least_squares import LeastSquares
from lineal.fitting.plan import Plan, SplitRows
from lineal.fitting.target_checks import check_together
from lineal.fitting.targets import fit_together
from lineal.keywords import Options, showing
from lineal.names import names_of
from lineal.options import FitOptions, Names

_MOST_TOGETHER = 500  # a summary also holds the targets' products with each other


@showing(FitOptions)
def fit_targets(data: Any, targets: Names, **keywords: Unpack[FitOptions]) -> dict[str, Model]:
    """Fit a model to each of a table's `targets`, none of which is a feature of another.

    Each equals its own `fit`. Least-squares fits that have the same rows share one pass.
    A `formula` has no left side, as in `"~ area + C(zip)"`.
    """
    options = Options(keywords)
    if not str(options.given.get("formula", "~")).lstrip().startswith("~"):
        raise LinealError(
            f"With several targets, {option('formula')} has no left side: write it as '~ a + b'."
        )
    is_list = isinstance(targets, Iterable) and not isinstance(targets, str)
    typed: list[Any] = list(targets) if is_list else [targets]
    if not typed or not all(isinstance(name, str) for name in typed):
        raise LinealError("Give the targets as a list of the names of columns.")
    refuse_if_stuck()
    if not inputs.is_array(data):
        require_aligned(data, *options.given.values())
    # A stream can be opened only once. Each fit hands the files to a scheduler itself.
    table = inputs.open_data(data, Options({**keywords, "scheduler": None}))
    exact = set(table.columns)
    names = [name if name in exact else find_column(table, name) for name in typed]
    if len(set(names)) < len(names):
        twice = {name for name in names if names.count(name) > 1}
        raise LinealError(f"The target {listed(sorted(twice))} is given more than once.")
    call, models = _Call(table, names, keywords), dict[str, Model]()
    for start in range(0, len(names), _MOST_TOGETHER):
        models.update(call.fit(names[start : start + _MOST_TOGETHER]))
    return {key: models[name] for key, name in zip(typed, names, strict=True)}


@dataclass(frozen=True, slots=True)
class _Call:
    table: Any
    everyone: Sequence[str]
    keywords: FitOptions

    def fit(self, names: Sequence[str]) -> Iterator[tuple[str, Model]]:
        options = Options(self._for(names))
        plan = Plan.of(options)
        method, validation = plan.method, plan.validation
        alone = len(names) == 1 or validation.needs_rows or self.keywords.get("formula")
        if alone or type(method) is not LeastSquares:
            yield from self._fit_each(names)
            return
        try:
            shared = self._open(names, options, plan.needs)
            fits = fit_together(shared)
        except LinealError:  # Each target's own fit either works, or says what is wrong with it.
            yield from self._fit_each(names)
            return
        for team in [] if fits else shared.teams():
            yield from self.fit(team)
        # The checks of all the targets share a pass too, so each fit is made without its own.
        plain = replace(plan, validation=replace(validation, diagnose=False))
        checks = check_together(shared, fits, validation, method.covariance.name)
        for (source, exact), found in zip(fits, checks, strict=True):
            result = method.with_inference(exact, source, plain.validation)
            result = replace(result, findings=result.findings + found)
            yield source.name, Model(describe(result, plain, SplitRows(source, source)))

    def _fit_each(self, names: Sequence[str]) -> Iterator[tuple[str, Model]]:
        for name in names:
            keywords = self._for([name])
            if right_side := keywords.get("formula"):
                keywords["formula"] = f"{bare(name).tree} {right_side}"
            yield name, fit(self.table, None if right_side else name, **keywords)

    def _for(self, names: Sequence[str]) -> FitOptions:
        """The keywords that fit the first of these targets, with the rest as features."""
        keywords, own = self.keywords.copy(), set(names)
        others = [name for name in self.everyone if name not in own]
        keywords["exclude"] = [*names_of(keywords.get("exclude")), *others]
        if (features := keywords.get("features")) is not None:
            keywords["features"] = [*names_of(features), *names[1:]]
        return keywords

    def _open(self, names: Sequence[str], options: Options, needs: Needs) -> SharedRows:
        features = self.keywords.get("features")
        roles = Roles(
            features=None if features is None else names_of(features),
            exclude=names_of(self.keywords.get("exclude")),
        )
        table = open_table_source(self.table, names[0], options, needs)
        return SharedRows(table, names, self.everyone, roles, inputs.reading_of(options))
