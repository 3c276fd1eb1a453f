"""Rewrites the tutorials' printed results and pictures, and the README's picture, from their code: `make docs`."""

import io
import sys

import pandas as pd
from docs.pages import ROOT, TUTORIALS, run
from PIL import Image
from plotnine import labs

import credibly as cb


def save_small(plot, path):
    full = io.BytesIO()
    plot.save(full, format="png", dpi=100, verbose=False)
    Image.open(full).convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE).save(path, optimize=True)


def rewrite(page):
    text = page.read_text(encoding="utf-8")
    for step in reversed(run(text, str(page))[1]):
        if step.block["picture"]:
            save_small(step.result, page.parent / step.block["picture"])
        elif step.block["text"] is not None:
            with pd.option_context("display.width", 120, "display.max_columns", None):
                printed = "".join(line.rstrip() + "\n" for line in str(step.result).splitlines())
            text = text[: step.block.start("text")] + printed + text[step.block.end("text") :]
    page.write_text(text, encoding="utf-8")


def readme_picture():
    sales = cb.datasets.salespeople().dropna()
    priors = [
        cb.prior("normal(400, 200)", "Intercept"),
        cb.prior("normal(0, 100)", "b"),
        cb.prior("exponential(0.005)", "sigma"),
    ]
    fit = cb.brm("sales ~ customer_rate", sales, prior=priors, seed=6)
    return fit.conditional_effects(points=True) + labs(x="Customer rating", y="Sales (thousands of dollars)")


if __name__ == "__main__":
    for page in TUTORIALS:
        if page.stem in sys.argv[1:] or not sys.argv[1:]:
            rewrite(page)
    save_small(readme_picture(), ROOT / "docs/pictures/readme.png")
