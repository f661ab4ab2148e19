"""After the timings, sum them up against the fastest peer, as a table and as a chart."""

from collections import defaultdict
from pathlib import Path

import matplotlib
import numpy as np
import peers
import pytest
from matplotlib.figure import Figure

CHART = Path("build/speed.png")
# For each workload and job: our seconds, the fastest peer, and its seconds.
Standings = dict[str, dict[str, tuple[float, str, float]]]


def standings(config: pytest.Config) -> Standings:
    times: dict[tuple[str, str], dict[str, float]] = defaultdict(dict)
    for timing in config._benchmarksession.benchmarks:
        about = timing.extra_info
        if timing.stats.data:
            times[about["workload"], about["job"]][about["library"]] = timing.stats.median
    found: Standings = defaultdict(dict)
    for (workload, job), seconds in times.items():
        if (ours := seconds.pop("fastkmeans", None)) and seconds:
            peer = min(seconds, key=seconds.__getitem__)
            found[workload][job] = ours, peer, seconds[peer]
    return found


def draw(found: Standings) -> None:
    figure = Figure((8, 1.2 + 0.6 * len(found)), layout="constrained")
    ax = figure.add_subplot()
    for place, (job, description) in enumerate(peers.JOBS.items()):
        gains = [jobs[job][2] / jobs[job][0] if job in jobs else np.nan for jobs in found.values()]
        bars = ax.barh(
            np.arange(len(found)) + 0.27 * (place - 1), gains, 0.25, label=f"{job}: {description}"
        )
        ax.bar_label(bars, fmt="%.1fx", padding=2, fontsize=8)
    ax.axvline(1, color="black", linewidth=0.8)
    ax.set_yticks(range(len(found)), list(found))
    ax.set_xlabel(f"times as fast as the fastest of {', '.join(list(peers.INSTALLED)[1:])}")
    ax.invert_yaxis()
    ax.margins(x=0.08, y=0.02)
    ax.spines[["top", "right"]].set_visible(False)
    ax.legend(loc="lower right", frameon=False, fontsize=8)
    CHART.parent.mkdir(exist_ok=True)
    with matplotlib.rc_context({"savefig.dpi": 110}):
        figure.savefig(CHART)


@pytest.hookimpl(trylast=True)
def pytest_terminal_summary(terminalreporter, config) -> None:
    if not (found := standings(config)):
        return
    terminalreporter.section("milliseconds, and times as fast as the fastest peer")
    terminalreporter.line(f"| Workload | {' | '.join(peers.JOBS)} |")
    terminalreporter.line("|---" * (1 + len(peers.JOBS)) + "|")
    for workload, jobs in found.items():
        cells = (
            f"{ours * 1e3:.3g} ms, **{theirs / ours:.1f}x** {peer}"
            for ours, peer, theirs in jobs.values()
        )
        terminalreporter.line(f"| {workload} | {' | '.join(cells)} |")
    draw(found)
    terminalreporter.line(f"Chart: {CHART}")
