from . import datasets as datasets
from . import metrics as metrics
from .api.compare import compare as compare
from .api.fit import fit as fit
from .api.groups import fit_groups as fit_groups
from .api.model import Model as Model
from .api.model import load as load
from .api.rolling import fit_rolling as fit_rolling
from .api.table import table as table
from .api.targets import fit_targets as fit_targets
from .errors import LinealError as LinealError
from .errors import LinealWarning as LinealWarning
from .estimators import ElasticNet as ElasticNet
from .estimators import ElasticNetCV as ElasticNetCV
from .estimators import GradientDescentRegressor as GradientDescentRegressor
from .estimators import Lasso as Lasso
from .estimators import LassoCV as LassoCV
from .estimators import LinearRegression as LinearRegression
from .estimators import QuantileRegressor as QuantileRegressor
from .estimators import Ridge as Ridge
from .estimators import RidgeCV as RidgeCV
from .estimators import TableRegressor as TableRegressor
from .estimators import lasso_path as lasso_path
from .solvers.textbook import gradient_descent as gradient_descent
from .solvers.textbook import linear_prediction as linear_prediction
from .solvers.textbook import mse_gradient as mse_gradient

__version__: str
