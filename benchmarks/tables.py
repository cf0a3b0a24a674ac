"""Results as Markdown."""

_VERDICTS = {True: "met", False: "**missed**", None: "not measured"}


def heading(suite):
    return f"\n## {suite}\n\n| Case | lineal | Peers | Ratio | Goal |\n|---|---|---|--:|---|"


def row(result):
    """The ratio is the fastest peer's time over lineal's."""
    ours, *peers = result["entries"]
    times = [peer["seconds"] for peer in peers if "seconds" in peer]
    cells = (
        result["case"],
        _entry(ours),
        "<br>".join(f"{peer['name']}: {_entry(peer)}" for peer in peers),
        f"{min(times) / ours['seconds']:.2f}×" if times and "seconds" in ours else "",
        "<br>".join(map(_goal, result["goals"])),
    )
    return f"| {' | '.join(cell.replace('|', '/') for cell in cells)} |"


def shortfalls(results):
    lines = []
    for result in results:
        problems = [_goal(goal) for goal in result["goals"] if not goal["met"]]
        problems += [f"{e['name']} {e['failure']}" for e in result["entries"] if "failure" in e]
        lines += [f"- {result['suite']}, {result['case']}: {problem}" for problem in problems]
    return "\n## Short of the goal\n\n" + ("\n".join(lines) or "Nothing.")


def _entry(entry):
    if "failure" in entry:
        return entry["failure"]
    memory = "" if entry["megabytes"] is None else f", {entry['megabytes']:,.0f} MB"
    return f"{_duration(entry['seconds'])}, {entry['accuracy']}{memory}"


def _goal(goal):
    ratio = f" ({goal['ratio']:.2f}×)" if "ratio" in goal else ""
    return f"{goal['goal']}: {_VERDICTS[goal['met']]}{ratio}"


def _duration(seconds):
    for unit, size in (("s", 1), ("ms", 1e-3)):
        if seconds >= 0.9995 * size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds * 1e6:.3g} µs"
