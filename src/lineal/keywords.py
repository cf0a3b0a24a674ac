"""The keywords of one call, checked against their declarations in `options.py`."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, fields
from typing import Any, Literal, TypeVar, Union, get_args, get_origin

from lineal.errors import LinealError, check_choice, check_flag, option
from lineal.names import nearest
from lineal.options import FitOptions, Option, UpdateOptions, WindowOptions

Built = TypeVar("Built")
Function = TypeVar("Function", bound=Callable[..., Any])

# What other libraries call our options.
_OTHER_NAMES = {
    "fit_intercept": "intercept",
    "cov_type": "covariance",
    "vcov": "covariance",
    "delimiter": "separator",
    "sep": "separator",
    "eta": "learning_rate",
    "eta0": "learning_rate",
    "lr": "learning_rate",
    "lambda_": "alpha",
    "max_iter": "epochs",
    "n_iter": "epochs",
    "folds": "cv",
    "na_values": "na",
    "null_values": "na",
    "random_state": "seed",
    "sample_weight": "weights",
    "skiprows": "skip_lines",
    "X": "features",
    "x": "features",
    "y": "target",
}


@dataclass(frozen=True, slots=True)
class Keyword:
    """A declared option, with what its type allows."""

    name: str
    option: Option
    choices: tuple[str, ...]
    is_flag: bool

    @staticmethod
    def of(name: str, annotation: Any) -> Keyword:
        hint, declared = get_args(annotation)
        kinds = get_args(hint) if get_origin(hint) in (Union, type(int | None)) else (hint,)
        choices = [c for kind in kinds if get_origin(kind) is Literal for c in get_args(kind)]
        return Keyword(name, declared, tuple(choices), bool in kinds)

    def check(self, value: Any) -> None:
        numbers = self.option.numbers
        if self.is_flag:
            check_flag(self.name, value)
        elif numbers and not (isinstance(value, str) and value in self.choices):
            right_kind = isinstance(value, numbers.kind) and not isinstance(value, bool)
            if not (right_kind and numbers.allows(value)):
                wanted = ", or ".join([numbers.description, *map(repr, self.choices)])
                raise LinealError(f"{option(self.name)} must be {wanted}, not {value!r}.")
        elif self.choices:
            check_choice(self.name, value, self.choices)


DECLARED = {
    name: Keyword.of(name, hint)
    for group in (FitOptions, WindowOptions, UpdateOptions)
    for name, hint in group.__annotations__.items()
}
KEYWORDS = {name: DECLARED[name] for name in FitOptions.__annotations__}  # those of `fit`


class Options:
    """The options that a caller set. Each step of a fit takes its own, so that none is ignored."""

    def __init__(self, keywords: Mapping[str, Any], known: type = FitOptions) -> None:
        self.given: dict[str, Any] = {}  # without those that are None or at their default
        self._taken: set[str] = set()
        for name, value in keywords.items():
            if name not in known.__annotations__:
                raise TypeError(_unknown(name, known))
            if value is not None:
                DECLARED[name].check(value)
                default = DECLARED[name].option.default
                if default is None or value != default:
                    self.given[name] = value

    def take(self, name: str) -> Any:
        """The option's value, or its default."""
        self._taken.add(name)
        return self.given.get(name, DECLARED[name].option.default)

    def build(self, kind: type[Built]) -> Built:
        """Make a dataclass whose fields are named after options."""
        declared: Any = kind
        return kind(*(self.take(field.name) for field in fields(declared)))

    def left_over(self, group: type) -> Iterator[str]:
        """The options of this group that were given, and that nothing has taken."""
        return (n for n in self.given if n in group.__annotations__ and n not in self._taken)

    def allow_only(self, group: type, beside: str) -> None:
        for name in self.given:
            if name not in group.__annotations__:
                raise LinealError(f"{option(name)} cannot be used with {beside}.")


def _unknown(name: str, known: type) -> str:
    names = list(known.__annotations__)
    meant = [_OTHER_NAMES[name]] if name in _OTHER_NAMES else nearest(name, names)
    if name in DECLARED or not set(meant) & {*names, "target"}:
        return f"There is no option `{name}` here. The options are {', '.join(names)}."
    return f"There is no option `{name}`. Did you mean `{meant[0]}`?"


def showing(group: type) -> Callable[[Function], Function]:
    """Spell out a function's `**options` for `help` and notebooks. Editors read the type."""

    def decorate(function: Function) -> Function:
        signature, keywords = inspect.signature(function), map(DECLARED.get, group.__annotations__)
        *parameters, _ = signature.parameters.values()
        lines = ["", "", "Options:"]
        for keyword in filter(None, keywords):
            kind, default = inspect.Parameter.KEYWORD_ONLY, keyword.option.default
            parameters.append(inspect.Parameter(keyword.name, kind, default=default))
            choices = f" ({', '.join(map(repr, keyword.choices))})" if keyword.choices else ""
            lines.append(f"    {keyword.name}{choices}: {keyword.option.help}")
        vars(function)["__signature__"] = signature.replace(parameters=parameters)
        function.__doc__ = inspect.cleandoc(function.__doc__ or "") + "\n".join(lines)
        return function

    return decorate
