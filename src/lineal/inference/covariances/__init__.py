"""The kinds of standard errors. Each is one file, and one line in the table here."""

from lineal.inference.covariances.base import Covariance
from lineal.inference.covariances.clustered import Clustered
from lineal.inference.covariances.heteroskedastic import Heteroskedastic
from lineal.inference.covariances.serial import Serial
from lineal.keywords import Options

# Each gives itself if the options ask for it. The first that does is used.
_KINDS = (Clustered.of, Heteroskedastic.of, Serial.of)


def choose_covariance(options: Options) -> Covariance:
    return next(filter(None, (kind(options) for kind in _KINDS)), Covariance())
