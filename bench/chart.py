"""Draws each job's lead over the best peer, with its goal and the lead that the floor allows."""

from pathlib import Path

import matplotlib as mpl
from matplotlib.figure import Figure
from results import Result

WIN, LOSS, MARK = "#3274a1", "#d1495b", "#222222"


def draw(results: list[Result], path: Path) -> None:
    raced = [result for result in results if result.lead and result.floor]
    figure = Figure(figsize=(9, 1.2 + 0.22 * len(raced)), layout="constrained")
    axes = figure.subplots()
    reach = (min(0.2, *(result.lead / 1.5 for result in raced)), 100)
    for place, result in enumerate(raced):
        axes.barh(place, result.lead - 1, left=1, color=WIN if result.lead >= 1 else LOSS)
        ceiling = min(result.lead * result.overhead, reach[1])
        shape = "|" if ceiling < reach[1] else ">"
        axes.plot(ceiling, place, shape, color=MARK, markersize=7, clip_on=False)
        if result.least_lead:
            axes.plot(result.least_lead, place, "o", color="white", markeredgecolor=MARK)
    axes.plot([], [], "o", color="white", markeredgecolor=MARK, label="goal")
    axes.plot([], [], "|", color=MARK, label="at the floor")
    axes.set_xscale("log")
    axes.set(xlim=reach, ylim=(len(raced) - 0.3, -0.7))
    axes.set_xlabel("Times as fast as the best other library")
    axes.xaxis.set_major_formatter("{x:g}")
    labels = [f"{result.job.replace('`', '')}:  {result.lead:.2f}" for result in raced]
    axes.set_yticks(range(len(raced)), labels, fontsize=8)
    axes.axvline(1, color=MARK, linewidth=0.8)
    figure.legend(loc="outside upper right", ncols=2, frameon=False)
    with mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": "batten"}):
        figure.savefig(path, metadata={"Date": None} if path.suffix == ".svg" else None)
