"""Runs each job in a worker process, which is ended if the job passes its time limit."""

import multiprocessing
import tempfile

from benchmarks.cliffs import jobs, plan

LIMIT_SECONDS = 5
FIRST_LIMIT_SECONDS = 60  # for a call that may load libraries and compile
# A cliff is growth of this many times what the job needs, to a size that a user would notice.
TOLERANCE = 2.5
NOTICED = {"seconds": 0.25, "megabytes": 100}
# Smaller figures are mostly noise, so growth is counted from these.
LEAST = {"seconds": 0.005, "megabytes": 8}


class Worker:
    def __init__(self, folder):
        self.folder, self.process, self.connection, self.warm = folder, None, None, set()

    def run(self, shape, method, source):
        if self.process is None:
            self._start()
        if (method, source) not in self.warm:
            self.warm.add((method, source))
            if "failure" in (first := self._ask((shape, method, source), FIRST_LIMIT_SECONDS)):
                return first
        return self._ask((shape, method, source), LIMIT_SECONDS)

    def stop(self):
        if self.process is not None:
            self.process.kill()
            self.process.join()
            self.process = None

    def _start(self):
        context = multiprocessing.get_context("spawn")
        self.connection, other_end = context.Pipe()
        self.process = context.Process(target=jobs.serve, args=(other_end, self.folder))
        self.process.start()
        other_end.close()  # so that the worker's death is seen as the end of the pipe
        self.warm = set()

    def _ask(self, job, limit):
        self.connection.send(job)
        return self._reply(FIRST_LIMIT_SECONDS) or self._reply(limit)

    def _reply(self, limit):
        try:
            if self.connection.poll(limit):
                return self.connection.recv()
            failure = f"over {limit} s"
        except EOFError:
            failure = "failed: the process died"
        self.stop()
        return {"failure": failure}


def run(workspace, is_chosen):
    with tempfile.TemporaryDirectory(dir=workspace.folder) as folder:
        worker = Worker(folder)
        try:
            for growth in plan.growths(workspace):
                if is_chosen(growth.name):
                    result = _compare(growth, worker)
                    # A second try rules out noise, and code that compiles only for large inputs.
                    yield _compare(growth, worker) if result.get("cliffs") else result
        finally:
            worker.stop()


def _compare(growth, worker):
    result = {"case": growth.name, "step": growth.step}
    for size, shape in (("small", growth.small), ("large", growth.large)):
        result[size] = worker.run(shape, growth.method, growth.source)
        if "failure" in result[size]:
            return result | {"failure": f"the {size} job: {result[size]['failure']}"}
    result["cliffs"] = []
    for measure, cost in (("seconds", plan.work), ("megabytes", plan.space)):
        small, large = (max(result[size][measure], LEAST[measure]) for size in ("small", "large"))
        grown, needed = large / small, growth.needed(cost)
        result[measure] = {"grown": grown, "needed": needed}
        if grown > TOLERANCE * needed and large > NOTICED[measure]:
            result["cliffs"].append(measure)
    return result
