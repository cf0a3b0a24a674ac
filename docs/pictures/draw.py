"""Redraw the manual's pictures: `make pictures`.

The guide's pictures are drawn from the variables that its own examples define, so the two agree.
"""

import io
import os
import re
import shutil
import subprocess
import tempfile
from contextlib import redirect_stdout
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from PIL import Image

import lineal
from lineal import metrics
from lineal.presentation import canvas
from lineal.presentation.canvas import BLUE, GREY, INK, ORANGE

HERE = Path(__file__).parent
INCOME, VALUE = "Median income, in $10,000", "House value, in $100,000"
REPORT_FORMULA = (
    "MedHouseVal ~ MedInc + HouseAge + log(AveRooms) + log(AveOccup) + Latitude + Longitude"
)
REPORT_WIDTH, REPORT_HEIGHT = 1800, 765
HALVES = """<style>
body { margin: 0; white-space: nowrap }
iframe { border: 0; width: 1080px; vertical-align: top }
</style>
<iframe src="report.html" style="zoom: 0.76; height: 955px"></iframe>
<iframe src="report.html#coefficients" style="zoom: 0.9; height: 830px; margin-top: 16px"></iframe>
"""


def run_guide():
    names, page = {}, (HERE.parent / "guide.md").read_text("utf-8")
    with redirect_stdout(io.StringIO()):
        for example in re.findall(r"^```python\n(.*?)^```", page, re.MULTILINE | re.DOTALL):
            exec(example, names)
    return SimpleNamespace(**names)


def residuals(guide):
    figure = canvas.blank("An error is actual − predicted", width=6.4)
    axes = canvas.labelled(figure.add_subplot(), INCOME, VALUE)
    ends = np.array([guide.income.min() - 0.4, guide.income.max() + 0.4])
    label = f"predicted = {guide.intercept} + {guide.slope} × income"
    axes.plot(ends, guide.intercept + guide.slope * ends, color=INK, linewidth=1.2, label=label)
    for rows, colour, label in (
        (guide.errors > 0, BLUE, "positive error"),
        (guide.errors <= 0, ORANGE, "negative error"),
    ):
        axes.vlines(guide.income[rows], guide.predicted[rows], guide.value[rows], colour)
        axes.scatter(guide.income[rows], guide.value[rows], 24, colour, zorder=3, label=label)
    middle = (guide.income[0] - 0.1, guide.predicted[0] + guide.errors[0] / 2)
    axes.annotate(f"{guide.errors[0]:+.2f}", middle, ha="right", color=BLUE)
    axes.legend(loc="lower right")
    return figure


def outlier(guide):
    figure = canvas.blank("One outlier moves the RMSE, and the line that minimises it", width=9.6)
    scores, fits = figure.subplots(1, 2)
    canvas.labelled(scores, "The first district's house value", "Error of the guessed line")
    canvas.labelled(fits, INCOME, VALUE)
    between = np.linspace(guide.value, guide.mistyped)
    ends = np.array([[guide.income.min()], [guide.income.max()]])
    for loss, metric, colour in (("mse", "rmse", ORANGE), ("mae", "mae", BLUE)):
        score = [getattr(metrics, metric)(values, guide.predicted) for values in between]
        scores.plot(between[:, 0], score, color=colour, label=metric.upper())
        for values, look, label in (
            (guide.mistyped, {"linewidth": 1.5}, f"least {metric.upper()}, with the outlier"),
            (guide.value, {"linestyle": ":", "linewidth": 2.5}, "and without it"),
        ):
            line = lineal.fit(guide.income[:, None], values, loss=loss).predict(ends)
            fits.plot(ends, line, color=colour, label=label, **look)
    fits.scatter(guide.income, guide.mistyped, 20, INK, zorder=3)
    true, typed = ((guide.income[0], values[0]) for values in (guide.value, guide.mistyped))
    fits.scatter(*true, 20, "white", edgecolors=INK, zorder=3)
    fits.annotate("", typed, true, arrowprops={"arrowstyle": "->", "color": GREY, "shrinkB": 5})
    scores.set_ylim(bottom=0)
    for axes in (scores, fits):
        axes.legend(loc="upper left")
    return figure


def descents(guide):
    return guide.comparison.figure()


def rates(guide):
    figure = canvas.blank("Batch descent at three learning rates", width=9.6)
    panels = figure.subplots(1, 3, sharex=True, sharey=True)
    optimum = guide.comparison.table()["standardized_mse"][0]
    verdicts = ("too small", "right", "too large")
    for axes, verdict, (rate, losses) in zip(panels, verdicts, guide.curves.items(), strict=True):
        canvas.labelled(axes, "Epochs done", "Training MSE" if axes is panels[0] else "")
        axes.plot(losses, color=BLUE if verdict == "right" else ORANGE, marker="o", markersize=3)
        axes.axhline(optimum, color=INK, linewidth=0.8, linestyle="--", label="least squares")
        axes.set_title(f"{rate} is {verdict}", fontsize=10.5)
        axes.set_ylim(0, 3)
    panels[1].legend(loc="upper right")
    return figure


def report(browser):
    """The top of a report beside its first plots, as a browser shows them."""
    houses = lineal.datasets.california_housing()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        model = lineal.fit(houses, formula=REPORT_FORMULA, covariance="HC3")
        model.report(folder / "report.html", houses)
        (folder / "halves.html").write_text(HALVES, "utf-8")
        flags = ["--headless", "--disable-gpu", "--disable-background-networking"]
        flags += ["--hide-scrollbars", f"--user-data-dir={folder / 'profile'}"]
        flags += [f"--window-size={REPORT_WIDTH},{2 * REPORT_HEIGHT}"]
        if hasattr(os, "geteuid") and os.geteuid() == 0:
            flags.append("--no-sandbox")  # Chromium will not start as root without this.
        command = [browser, *flags, "--screenshot=shot.png", (folder / "halves.html").as_uri()]
        subprocess.run(command, cwd=folder, check=True, capture_output=True, timeout=120)
        with Image.open(folder / "shot.png") as shot:
            return shot.crop((0, 0, REPORT_WIDTH, REPORT_HEIGHT))


def save(image, path):
    """A palette of colours makes the file several times smaller."""
    image.convert("RGB").quantize(128, Image.Quantize.MAXCOVERAGE).save(path, optimize=True)
    print(f"Drew {os.path.relpath(path)}")


def main():
    guide = run_guide()
    for draw in (residuals, outlier, descents, rates):
        with canvas.drawing():
            picture = io.BytesIO()
            draw(guide).savefig(picture, format="png", dpi=110)
        save(Image.open(picture), HERE / f"{draw.__name__}.png")
    if browser := shutil.which("chromium") or shutil.which("google-chrome"):
        save(report(browser), HERE.parent / "report.png")
    else:
        print("Left docs/report.png as it is, since Chromium is not installed.")


if __name__ == "__main__":
    main()
