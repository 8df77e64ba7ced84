"""The learning curve and the reliability diagram."""

from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

_COLOURS = ("#0b6fb8", "#d9822b", "#7a7a7a")


def _plot(path: Path, title: str, x: str, y: str, lines: dict[str, Any]) -> None:
    figure = Figure(figsize=(6.4, 3.8), layout="constrained")
    axes = figure.subplots()
    for (label, points), colour in zip(lines.items(), _COLOURS, strict=False):
        axes.plot([p[0] for p in points], [p[1] for p in points], "o-", ms=3, c=colour, label=label)
    axes.set(title=title, xlabel=x, ylabel=y)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    axes.legend(frameon=False)
    figure.savefig(path, dpi=120)


def learning_curve(path: Path, title: str, row: dict[str, Any]) -> None:
    lines = {name: row[f"{name} curve"] for name in ("memento", "nearest success", "no memory")}
    _plot(path, title, "questions answered and rated", "right, % of the last 500", lines)


def reliability_diagram(path: Path, title: str, row: dict[str, Any]) -> None:
    lines = {"memento": row["bins"], "cosine": row["cosine bins"], "perfect": [(0, 0), (1, 1)]}
    _plot(path, title, "confidence", "share right", lines)
