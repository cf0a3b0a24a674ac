"""What lineal needs to know about Dask's graphs, and the one graph that it builds: a reduction."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import reduce
from typing import Any, Generic, TypeVar

from lineal import threads
from lineal.errors import on_command_line

Result = TypeVar("Result")

_FAN_IN = 8
# The tasks that end a shuffle. Their names depend only on what is shuffled.
_SHUFFLE = re.compile(r"(disk|task|p2p)shuffle|hashjoinp2p|shuffle[-_]p2p")


def is_dask(values: object) -> bool:
    return hasattr(type(values), "__dask_graph__")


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
    # The job is one node, so that it is pickled once rather than once a partition.
    job = delayed(_Job(work, merge), traverse=False)
    run, merge_some = delayed(_Job.run), delayed(_Job.merge)
    level = [run(job, *row) for row in arguments]
    while len(level) > 1:
        level = [merge_some(job, *level[k : k + _FAN_IN]) for k in range(0, len(level), _FAN_IN)]
    return level[0]


class _Job(Generic[Result]):
    """The caller's functions, as they run on a worker. Dask would take a dataclass apart."""

    def __init__(
        self, work: Callable[..., Result], merge: Callable[[Result, Result], Result]
    ) -> None:
        self._work, self._merge = work, merge
        self._on_command_line = on_command_line.get()

    @contextmanager
    def _as_on_the_client(self) -> Iterator[None]:
        token = on_command_line.set(self._on_command_line)
        try:
            with threads.serial():
                yield
        finally:
            on_command_line.reset(token)

    def run(self, *arguments: Any) -> Result:
        with self._as_on_the_client():
            return self._work(*arguments)

    def merge(self, *results: Result) -> Result:
        with self._as_on_the_client():
            return reduce(self._merge, results)
