"""Linear regression that is exact, fast and explained."""

from functools import partial

import lazy_loader

from lineal.errors import LinealError

__version__ = "0.2.0"

# The names in __init__.pyi load on first use, so that `lineal --help` imports no numerical library.
_load, __dir__, _names = lazy_loader.attach_stub(__name__, __file__)

# `import *` leaves out the estimators and their paths, which would load scikit-learn.
__all__ = [name for name in _names if name.islower() and not name.endswith("_path")]
__all__ += ["LinealError", "LinealWarning", "Model"]


def __getattr__(name: str) -> object:
    try:
        value = globals()[name] = _load(name)
    except LinealError as error:  # an extra is missing, which must not break help or hasattr
        return partial(_refuse, str(error))
    return value


def _refuse(message: str, /, *arguments: object, **keywords: object) -> None:
    raise LinealError(message)
