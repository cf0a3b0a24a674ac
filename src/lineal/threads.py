"""The one thread pool. Work that runs on it is serial inside, BLAS included."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import copy_context
from functools import cache
from itertools import chain, islice
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_WORTH_A_THREAD = 4_000_000  # multiply-adds
_local = threading.local()
_first_process = os.getpid()


def thread_count() -> int:
    """The threads that this call may use: the CPU affinity, capped by OMP_NUM_THREADS."""
    if is_serial():
        return 1
    affinity = getattr(os, "sched_getaffinity", None)
    cores = len(affinity(0)) if affinity else os.cpu_count() or 1
    asked = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
    return min(cores, int(asked)) if asked.isdecimal() and int(asked) > 0 else cores


def is_serial() -> bool:
    """Whether this thread is one of several that already share some work."""
    return getattr(_local, "serial", False)


def was_forked() -> bool:
    return os.getpid() != _first_process


def serial() -> AbstractContextManager[None]:
    """Use no other threads inside this block, because the caller already runs in parallel."""
    return _flag("serial")


def single_threaded_blas() -> AbstractContextManager[None]:
    """For work that alternates with the pool's, where idle BLAS threads would spin against it."""
    return _state.single_threaded_blas()


@contextmanager
def _flag(name: str) -> Iterator[None]:
    before = getattr(_local, name, False)
    setattr(_local, name, True)
    try:
        yield
    finally:
        setattr(_local, name, before)


def shares(rows: int, cost: int) -> list[slice]:
    """Split the rows evenly among the threads, if there is enough work. `cost` is per row."""
    if (worthwhile := rows * cost // _WORTH_A_THREAD) < 2:
        return [slice(0, rows)]
    count = min(thread_count(), worthwhile)
    return [slice(rows * k // count, rows * (k + 1) // count) for k in range(count)]


def ordered_map(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Like `map`, on the pool. Only a few items are in flight, so memory stays bounded."""
    rest = iter(items)
    first = list(islice(rest, 2))
    threads = thread_count() if len(first) > 1 else 1
    rest = chain(first, rest)
    del first
    if threads == 1:
        yield from map(work, rest)
        return
    pending: deque[Future[Result]] = deque()
    is_limited = getattr(_local, "in_users_iterator", False)
    with nullcontext() if is_limited else _state.single_threaded_blas():
        try:
            for item in rest:
                pending.append(_state.pool(threads).submit(copy_context().run, work, item))
                if len(pending) > threads + 1:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            for future in pending:
                future.cancel()


def for_user(items: Iterator[Item]) -> Iterator[Item]:
    """Wrap an iterator that is handed to the user, so that their own BLAS calls keep their threads.

    A suspended `ordered_map` would go on limiting BLAS, for the whole process. Under this wrapper
    the limit holds only while the next item is being made.
    """
    while True:
        with _flag("in_users_iterator"), _state.single_threaded_blas():
            try:
                item = next(items)
            except StopIteration:
                return
        yield item


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


class _State:
    """The pools and their lock. A forked child resets them, as it inherits no threads."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._lock = threading.Lock()
        self._pools: dict[int, ThreadPoolExecutor] = {}
        self._users = 0
        self._limit: Any = None

    def pool(self, threads: int) -> ThreadPoolExecutor:
        with self._lock:
            if threads not in self._pools:
                self._pools[threads] = ThreadPoolExecutor(
                    threads, "lineal", initializer=setattr, initargs=(_local, "serial", True)
                )
            return self._pools[threads]

    @contextmanager
    def single_threaded_blas(self) -> Iterator[None]:
        # The limit is process-wide, so the last of several callers restores it.
        with self._lock:
            self._users += 1
            if self._users == 1:
                self._limit = _blas().limit(limits=1)
        try:
            yield
        finally:
            with self._lock:
                self._users -= 1
                if self._users == 0:
                    self._limit.restore_original_limits()


_state = _State()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_state.reset)
