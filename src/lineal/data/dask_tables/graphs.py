"""What lineal needs to know about Dask's graphs, and the one graph that it builds: a reduction."""

import re
from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any, TypeVar

from lineal import threads
from lineal.data.inputs import is_dask
from lineal.errors import on_command_line

Result = TypeVar("Result")

_FAN_IN = 8
# The tasks that end a shuffle. Their names depend only on what is shuffled.
_SHUFFLE = re.compile(r"(disk|task|p2p)shuffle|hashjoinp2p|shuffle[-_]p2p")


def delayed(value: Any, traverse: bool = True) -> Any:
    """Dask's `delayed`, imported on first use because Dask is optional."""
    from dask.delayed import delayed

    return delayed(value, traverse=traverse)


def shuffles(values: Any) -> frozenset[str]:
    """The shuffles that computing a collection would run, as for a merge, a sort or a groupby.

    After one, a partition's rows may come in another order each time. A persisted collection
    holds results instead of tasks, so it has none.
    """
    from dask.core import istask

    graph = values.__dask_graph__() if is_dask(values) else {}
    names = {str(key[0] if isinstance(key, tuple) else key): key for key in graph}
    return frozenset(n for n, key in names.items() if _SHUFFLE.search(n) and istask(graph[key]))


def reduction(
    work: Callable[..., Result],
    merge: Callable[[Result, Result], Result],
    arguments: Sequence[Sequence[Any]],
) -> Any:
    """A delayed result: `work` on each row of arguments, merged in order in a fixed tree."""
    # Each function is one node, so that it is pickled once rather than once a partition.
    worker = delayed(work, traverse=False)
    merger = delayed(partial(_merge_all, merge), traverse=False)
    run = partial(delayed(_on_worker), on_command_line.get())
    level = [run(worker, *row) for row in arguments]
    while len(level) > 1:
        level = [run(merger, *level[k : k + _FAN_IN]) for k in range(0, len(level), _FAN_IN)]
    return level[0]


def _merge_all(merge: Callable[[Result, Result], Result], *results: Result) -> Result:
    return reduce(merge, results)


def _on_worker(is_command: bool, function: Callable[..., Result], *arguments: Any) -> Result:
    """Run on the worker's one thread, with refusals that spell options as the client would."""
    token = on_command_line.set(is_command)
    try:
        with threads.serial():
            return function(*arguments)
    finally:
        on_command_line.reset(token)
