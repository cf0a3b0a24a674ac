"""Solving a quantile regression whose rows are all in one program."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from lineal import threads
from lineal.arrays import Floats, Integers
from lineal.solvers.passes.piece import RowPiece
from lineal.solvers.quantile.program import Goal, Program
from lineal.solvers.quantile.simplex import Simplex

_FEW_TERMS, _FEW_ROWS = 8, 20_000  # up to here, the simplex method needs no help
_WORTH_THREADS = 150_000  # rows × terms
_MOST_THREADED_ROWS = 300_000  # Each solver takes about 300 bytes a row.


@dataclass(frozen=True, slots=True)
class Optimum:
    plane: Floats
    unique: bool = True
    # None at the optimum. Otherwise the loss may be above it by this share of itself, at most.
    gap: float | None = None
    steps: int = 1  # pivots where all rows were solved at once, and otherwise rounds


def solve(program: Program, plane: Floats, basis: Integers | None = None) -> tuple[Simplex, bool]:
    """Solve from a plane or a basis near the optimum. The flag says whether it got there."""
    rank = len(plane)
    most = 1000 + 50 * rank
    if rank <= _FEW_TERMS and len(program.targets) <= _FEW_ROWS:
        simplex = Simplex(program, plane, basis)
        return simplex, simplex.run(most)
    # An earlier round's basis is often right, or nearly so.
    if basis is not None and (simplex := Simplex(program, plane, basis)).run(20):
        return simplex, True
    from lineal.solvers.quantile.interior import approach

    simplex = Simplex(program, *approach(program, plane))
    return simplex, simplex.run(most)


def all_at_once(piece: RowPiece, goals: Sequence[Goal], guess: Floats) -> list[Optimum]:
    """The optimum of each goal. The others start from that of the first."""
    program = Program.of(goals[0], piece, 0 * guess)
    first, solved = solve(program, guess)
    basis = first.basis if len(guess) <= _FEW_TERMS else None
    side_by_side = len(piece) * len(guess) > _WORTH_THREADS and len(piece) <= _MOST_THREADED_ROWS
    each = threads.ordered_map if side_by_side else map
    others = each(lambda goal: solve(replace(program, goal=goal), first.plane, basis), goals[1:])
    return [
        Optimum(
            simplex.plane,
            unique=not (simplex is first and solved) or simplex.is_unique(),
            gap=None if optimal else simplex.gap(),
            steps=max(simplex.pivots, 1),
        )
        for simplex, optimal in [(first, solved), *others]
    ]
