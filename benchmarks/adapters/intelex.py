from functools import partial

from sklearnex import linear_model

from benchmarks.adapters import scikit_learn

fit = partial(scikit_learn.fit, models=linear_model)
estimator = partial(scikit_learn.estimator, models=linear_model)
frame = partial(scikit_learn.frame, model=linear_model.LinearRegression())
