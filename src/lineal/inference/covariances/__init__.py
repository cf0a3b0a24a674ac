"""The kinds of standard errors. Each is one file, and one line in the table here."""

from importlib import import_module

from lineal.inference.covariances.base import Covariance
from lineal.keywords import Options

# The options that can ask for a kind, and its class, which loads only if one of them is given.
# Its `of` then tells whether they do ask for it. The first kind that they ask for is used.
_KINDS = (
    ({"cluster"}, "clustered", "Clustered"),
    ({"covariance"}, "heteroskedastic", "Heteroskedastic"),
    ({"covariance", "lags"}, "serial", "Serial"),
)


def choose_covariance(options: Options) -> Covariance:
    asked = (
        getattr(import_module(f"{__name__}.{module}"), name).of(options)
        for names, module, name in _KINDS
        if not names.isdisjoint(options.given)
    )
    return next(filter(None, asked), Covariance())
