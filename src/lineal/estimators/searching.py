"""What the estimators that choose their own alpha share: folds, scorers and metadata routing."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.model_selection import check_cv
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing

from lineal.arrays import Integers
from lineal.errors import LinealError, LinealWarning, listed
from lineal.estimators.base import FitArguments, refusals


@dataclass(frozen=True, slots=True)
class Metadata:
    """The further arguments of `fit`, by who gets them."""

    splitter: Mapping[str, Any]
    scorer: Mapping[str, Any]


def router_of(estimator: Any, scorer: Any = None) -> Any:
    """Say that `fit` passes metadata on to the estimator's `cv`, and to a scorer if it has one."""
    router = MetadataRouter(owner=estimator).add_self_request(estimator)
    router.add(
        splitter=estimator.cv, method_mapping=MethodMapping().add(caller="fit", callee="split")
    )
    return router.add(
        scorer=scorer, method_mapping=MethodMapping().add(caller="fit", callee="score")
    )


def route(estimator: Any, training: FitArguments, params: Mapping[str, Any]) -> Metadata:
    """Follow the requests if routing is on. If not, `groups` splits and the weights score."""
    weights = {} if training.weights is None else {"sample_weight": training.weights}
    if get_config()["enable_metadata_routing"]:
        routed = process_routing(estimator, "fit", **weights, **params)
        return Metadata(routed.splitter.split, routed.scorer.score)
    if others := sorted(params.keys() - {"groups"}):
        raise LinealError(
            f"Passing {listed(others)} to `fit` is only supported if enable_metadata_routing=True, "
            "which `sklearn.set_config` sets."
        )
    return Metadata({name: value for name, value in params.items() if value is not None}, weights)


def splits_of(
    cv: Any, training: FitArguments, metadata: Metadata
) -> list[tuple[Integers, Integers]]:
    """The training and test rows of each fold."""
    with refusals():
        splits = list(check_cv(cv).split(training.X, training.given_y, **metadata.splitter))
    if not splits:
        raise LinealError("`cv` gave no folds. If it is a generator, it has been used up.")
    places = np.arange(len(training.y))
    return [(places[train], places[test]) for train, test in splits]


class Scorer:
    """A scorer with its metadata. One that takes no weights goes without, as in a grid search."""

    def __init__(self, scorer: Any, metadata: Metadata, rows: int) -> None:
        self._scorer, self._arguments, self._rows = scorer, dict(metadata.scorer), rows

    def __call__(self, model: Any, X: Any, y: Any, rows: Integers | slice = slice(None)) -> float:
        """Score a model on X and y, which are these of the training rows."""
        arguments = {
            name: np.asarray(value)[rows] if np.shape(value)[:1] == (self._rows,) else value
            for name, value in self._arguments.items()
        }
        try:
            return float(self._scorer(model, X, y, **arguments))
        except TypeError as error:
            if "sample_weight" not in arguments or "'sample_weight'" not in str(error):
                raise
        warnings.warn(
            f"The scoring {self._scorer} does not support sample_weight, so alpha is chosen by "
            "unweighted scores.",
            LinealWarning,
            stacklevel=2,
        )
        del self._arguments["sample_weight"]
        return self(model, X, y, rows)
