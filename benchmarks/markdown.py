"""Results as Markdown. Timed cases, cliffs and the sweep each have a layout of their own."""

from collections import Counter
from itertools import groupby

from benchmarks.sweep.compare import AGREEING

_VERDICTS = {True: "met", False: "**missed**", None: "not measured"}
_LIBRARIES = {"scikit_learn": "scikit-learn", "polars_ds": "polars-ds", "dask_ml": "dask-ml"}
_LIBRARIES |= {"numpy_loop": "NumPy loop", "polars": "Polars, only reading"}
_PEERS = {
    "scikit_learn.fit": "scikit-learn `LinearRegression`",
    "scikit_learn.cholesky": "scikit-learn Cholesky",
    "scikit_learn.program": "pandas + scikit-learn",
    "statsmodels.program": "pandas + statsmodels",
    "polars_ds.program": "Polars + polars-ds",
    "lineal.fit_as_float64": "lineal, float64",
    "lineal.fit_as_estimator": "`lineal.fit`",
    "lineal.one_file": "lineal, one file",
    "lineal.rolling_250": "lineal, window 250",
    "lineal.outputs": "`lineal.LinearRegression`",
    "polars_ols.rolling": "polars-ols",
    "pyfixest.panel_by_lsmr": "pyfixest, LSMR",
    "r.fixest": "fixest",
    "r.pfn": "quantreg `pfn`",
    "r.rlm": "`MASS::rlm`",
}


class Timed:
    header = ("Case", "lineal", "Peers", "Goal")

    def row(self, result):
        ours, *peers = result["entries"]
        rivals = "<br>".join(f"{peer['name']}: {_entry(peer)}" for peer in peers)
        return result["case"], _entry(ours), rivals, "<br>".join(map(_goal, result["goals"]))

    def shortfalls(self, result):
        missed = [_goal(goal) for goal in result["goals"] if not goal["met"]]
        return missed + [f"{e['name']} {e['failure']}" for e in result["entries"] if "failure" in e]

    def failed(self, result):
        return "failure" in result["entries"][0]

    def manual(self, results):
        """The header and rows for the manual, which shows the fastest peer of each goal."""
        return ("Case", "lineal", "Peer", "Ratio", "Goal"), list(map(self._brief, results))

    def _brief(self, result):
        ours, entries = result["entries"][0], {entry["name"]: entry for entry in result["entries"]}
        races = [goal for goal in result["goals"] if "ratio" in goal]
        limits = [goal for goal in result["goals"] if "rival" not in goal]
        cells = (
            [f"{_peer(race['rival'])}: {_entry(entries[race['rival']])}" for race in races],
            [_marked(_times(race["ratio"]), race) for race in races],
            [race["goal"] or "-" for race in races] + [_marked(x["goal"], x) for x in limits],
        )
        return result["case"], _entry(ours), *map("<br>".join, cells)


class Certified(Timed):
    """On reference sets only the digits matter."""

    def manual(self, results):
        peers = [_peer(entry["name"]) for entry in results[0]["entries"]]
        rows = [
            (result["case"], *(e.get("failure") or _accuracy(e) for e in result["entries"]))
            for result in results
        ]
        return ("Set", *peers), rows


class Cliffs:
    header = ("Case", "Time", "Growth (needed)", "Added memory", "Growth (needed)")
    header += ("Slope (true: 1)", "Finding")

    def row(self, result):
        finding = "; ".join(self.shortfalls(result))
        if "failure" in result:
            return result["case"], *[""] * 5, finding
        small, large = result["small"], result["large"]
        return (
            result["case"],
            f"{_duration(small['seconds'])} → {_duration(large['seconds'])}",
            _growth(result["seconds"]),
            f"{small['megabytes']:.0f} → {large['megabytes']:.0f} MB",
            _growth(result["megabytes"]),
            f"{small['slope']:.3f} → {large['slope']:.3f}",
            finding,
        )

    def shortfalls(self, result):
        if "failure" in result:
            return [result["failure"]]
        large = result["large"]
        grown = {
            "seconds": f"time grows to {_duration(large['seconds'])}",
            "megabytes": f"memory grows to {large['megabytes']:,.0f} MB",
        }
        return [f"{grown[measure]}, {_growth(result[measure])}" for measure in result["cliffs"]]

    def failed(self, result):
        return "failed:" in result.get("failure", "")

    def manual(self, results):
        header = "Grown", "Cases", "Most growth of time (needed)", "Of memory (needed)", "Cliffs"
        steps = groupby(results, lambda result: result["step"])
        return header, [self._summary(step, list(group)) for step, group in steps]

    def _summary(self, step, results):
        def worst(measure):
            growths = [result[measure] for result in results if measure in result]
            steepest = max(growths, key=lambda g: g["grown"] / g["needed"], default=None)
            return _growth(steepest) if steepest else ""

        cliffs = [
            f"{result['case'].removeprefix(step + ', ')}: {shortfall}"
            for result in results
            for shortfall in self.shortfalls(result)
        ]
        found = "<br>".join(cliffs) or "none"
        return step, str(len(results)), worst("seconds"), worst("megabytes"), found


class Sweep:
    header = ("Table", "Target", "Difference", "Detail")

    def row(self, result):
        if result["kind"] in AGREEING:
            return None
        return result["case"], result["target"], result["kind"], result["detail"]

    def shortfalls(self, result):
        return [] if result["kind"] in AGREEING else [result["kind"]]

    def failed(self, result):
        return result["kind"] == "crash"

    def manual(self, results):
        rows = []
        for kind, count in Counter(result["kind"] for result in results).most_common():
            names = [r["case"] for r in results if r["kind"] == kind and kind not in AGREEING]
            rows.append((kind, f"{count:,}", ", ".join(names)))
        return ("Outcome", "Tables", "Those that differ"), rows


def layout(suite):
    return {"nist": Certified, "cliffs": Cliffs, "sweep": Sweep}.get(suite, Timed)()


def line(cells):
    return f"| {' | '.join(cell.replace('|', '/') for cell in cells)} |"


def table(header, rows=()):
    return "\n".join([line(header), "|---" * len(header) + "|", *map(line, rows)])


def shortfalls(results):
    lines = [
        f"- {result['suite']}, {result['case']}: {shortfall}"
        for result in results
        for shortfall in layout(result["suite"]).shortfalls(result)
    ]
    return "\n## Short of the goal\n\n" + ("\n".join(lines) or "Nothing.")


def _peer(name):
    library = name.partition(".")[0]
    return _PEERS.get(name) or _LIBRARIES.get(library, library)


def _entry(entry):
    if "failure" in entry:
        return entry["failure"]
    memory = "" if entry["megabytes"] is None else f", {entry['megabytes']:,.0f} MB"
    return f"{_duration(entry['seconds'])} ({_accuracy(entry)}){memory}"


def _accuracy(entry):
    return entry["accuracy"].removesuffix(" digits")


def _goal(goal):
    ratio = f"{_times(goal['ratio'])} " if "ratio" in goal else ""
    verdict = f"{goal['goal']} {_VERDICTS[goal['met']]}" if goal["goal"] else "no goal"
    return f"{ratio}{goal['rival']}: {verdict}" if "rival" in goal else verdict


def _marked(text, goal):
    return text if goal["met"] else f"**{text}**"


def _growth(growth):
    return f"{growth['grown']:.1f}× ({growth['needed']:.1f}×)"


def _times(ratio):
    return f"{ratio:.{2 if ratio < 3 else 1 if ratio < 10 else 0}f}×"


def _duration(seconds):
    for unit, size in (("s", 1), ("ms", 1e-3)):
        if seconds >= 0.9995 * size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds * 1e6:.3g} µs"
