"""The learning curve and the reliability diagram."""

from pathlib import Path
from typing import Any

from matplotlib.figure import Figure


def _plot(path: Path, title: str, x: str, y: str, lines: dict[str, Any]) -> None:
    figure = Figure(figsize=(7.4, 3.8), layout="constrained")
    axes = figure.subplots()
    for label, points in lines.items():
        axes.plot([p[0] for p in points], [p[1] for p in points], "o-", ms=3, label=label)
    axes.set(title=title, xlabel=x, ylabel=y)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    figure.legend(frameon=False, loc="outside right center", fontsize="small")
    figure.savefig(path, dpi=120)


def learning_curve(path: Path, title: str, row: dict[str, Any]) -> None:
    lines = {name: row[f"{name} curve"] for name in ("memento", "nearest success", "no memory")}
    _plot(path, title, "questions answered and rated", "right, % of the last 500", lines)


def reliability_diagram(path: Path, title: str, bins: dict[str, Any]) -> None:
    _plot(path, title, "confidence", "share right", {**bins, "perfect": [(0, 0), (1, 1)]})


def gains(path: Path, curves: dict[str, Any]) -> None:
    _plot(path, "FAQ banks", "rated exchanges", "gain in right first answers, points", curves)
