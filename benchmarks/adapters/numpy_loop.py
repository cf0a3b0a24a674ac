"""The textbook recurrence, as a learner writes it."""

import numpy as np


def descend(problem, batch_size, epochs, learning_rate):
    def call():
        weights, losses = np.zeros(problem.X.shape[1]), np.zeros(epochs)
        for epoch in range(epochs):
            for start in range(0, len(problem.y), batch_size):
                X = problem.X[start : start + batch_size]
                errors = X @ weights - problem.y[start : start + batch_size]
                losses[epoch] += errors @ errors / len(problem.y)
                weights -= learning_rate * 2 / len(X) * (errors @ X)
        return weights

    return call
