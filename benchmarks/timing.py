"""What a case is, and how its entries are timed."""

import gc
import math
import time
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from importlib import import_module

from benchmarks import accuracy
from benchmarks.measures import Measured, with_extra_memory

TURN_SECONDS = 0.06  # a quick call is repeated for this long in each round
PAUSE_SECONDS = 0.12  # lets the last library's threads stop spinning
SLOW_SECONDS = 1.5  # a rival gets no further turn once it has had this long


@dataclass(frozen=True)
class Case:
    """An entry is `adapter.function`, which prepares for a problem and gives the call to time."""

    name: str
    problem: Callable  # takes the workspace
    ours: str
    # Each goal is the least ratio to the fastest of some rivals. None stands for no goal.
    goals: Mapping[tuple[str, ...], float | None] = field(default_factory=dict)
    judge: Callable = accuracy.slopes
    settings: Mapping = field(default_factory=dict)  # keywords for the entries and the judge
    environment: Mapping[str, str] = field(default_factory=dict)
    most_seconds: float | None = None
    most_megabytes: float | None = None  # at the peak of a whole process
    most_extra: float | None = None  # the memory that a call adds, as a share of X's
    either: tuple[str, ...] = ()  # rivals whose goals are alternatives: to meet one is enough
    rounds: int | None = None  # fewer than the run's, where time is not the point


@dataclass
class Entry:
    name: str
    call: Callable | None = None
    failure: str | None = None
    answer: object = None
    seconds: float = math.inf
    megabytes: float | None = None
    spent: float = 0.0

    def attempt(self, step, *arguments):
        try:
            return None if self.failure else step(*arguments)
        except Exception as error:
            kind = "missing" if isinstance(error, ModuleNotFoundError) else "failed"
            reason = str(error).strip().partition("\n")[0] or type(error).__name__
            self.failure = f"{kind}: {reason[:160]}"

    def prepare(self, problem, settings):
        adapter, function = self.name.split(".")
        prepare = getattr(import_module(f"benchmarks.adapters.{adapter}"), function)
        self.call = prepare(problem, **settings)

    def take_turn(self):
        time.sleep(PAUSE_SECONDS)
        until = self.spent + TURN_SECONDS
        while self.spent < until:
            start = time.perf_counter()
            result = self.call()
            seconds = time.perf_counter() - start
            if not isinstance(result, Measured):
                result = Measured(result, seconds)
            self.answer, self.seconds = result.answer, min(self.seconds, result.seconds)
            self.megabytes = result.megabytes
            self.spent += seconds

    def measure_memory(self):
        self.megabytes = with_extra_memory(self.call)


def run_case(case, workspace, rounds):
    """Give every entry its turns, round by round, and keep each one's best time."""
    rivals = dict.fromkeys(name for names in case.goals for name in names)
    entries = [Entry(name) for name in (case.ours, *rivals)]
    problem = case.problem(workspace)
    with warnings.catch_warnings(action="ignore"), problem.cleanup:
        for entry in entries:
            entry.attempt(entry.prepare, problem, case.settings)
        gc.collect()
        for _ in range(min(rounds, case.rounds or rounds)):
            for entry in entries:
                # lineal's first call may include compilation, which has cases of its own.
                if entry is entries[0] or entry.spent < SLOW_SECONDS:
                    entry.attempt(entry.take_turn)
        if case.most_extra:
            for entry in entries:
                entry.attempt(entry.measure_memory)
        figures = [_figures(entry, case, problem) for entry in entries]
    return {"case": case.name, "entries": figures, "goals": list(_goals(case, entries, problem))}


def _figures(entry, case, problem):
    verdict = "no fit"  # of a rival that only reads the file
    if entry.answer is not None:
        verdict = entry.attempt(lambda: case.judge(problem, entry.answer, **case.settings))
    if entry.failure:
        return {"name": entry.name, "failure": entry.failure}
    figures = {"seconds": entry.seconds, "accuracy": verdict, "megabytes": entry.megabytes}
    return {"name": entry.name, **figures}


def _goals(case, entries, problem):
    ours = entries[0]
    if ours.failure:
        return
    races = [_race(ours, entries[1:], names, least) for names, least in case.goals.items()]
    alternatives = [race for race in races if race.get("rival") in case.either]
    if any(race["met"] for race in alternatives):
        for race in alternatives:
            if not race["met"]:
                race.update(goal=None, met=True)
    yield from races
    if case.most_seconds:
        yield {"goal": f"under {case.most_seconds:g} s", "met": ours.seconds < case.most_seconds}
    most = case.most_megabytes or (case.most_extra and case.most_extra * problem.X.nbytes / 1e6)
    if most:
        yield {"goal": f"under {most:,g} MB", "met": ours.megabytes < most}


def _race(ours, peers, names, least):
    """lineal against the fastest of the named rivals. Without a least ratio, the goal is None."""
    goal = least and f"{least:.2g}×"
    ran = [peer for peer in peers if peer.name in names and not peer.failure]
    if not ran:
        return {"goal": goal, "rival": ", ".join(names), "met": None if goal else True}
    fastest = min(ran, key=lambda peer: peer.seconds)
    ratio = fastest.seconds / ours.seconds
    return {"goal": goal, "rival": fastest.name, "ratio": ratio, "met": ratio >= (least or 0)}
