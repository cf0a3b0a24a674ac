"""What each way of fitting hands back to `fit`."""

from dataclasses import dataclass

from lineal.solvers.solution import Solution
from lineal.summary.equations import Profile


@dataclass(frozen=True, slots=True)
class Fitted:
    solution: Solution
    profile: Profile  # `equations.profile(summary, layout)`, where there is a summary
