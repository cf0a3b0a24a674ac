"""Ridge, lasso and elastic net. `path.solve` picks the method that suits the problem."""
