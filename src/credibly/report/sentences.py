"""Draws of a difference or a ratio, as a sentence."""

import numpy as np

from credibly.report.scales import Scale
from credibly.wording import estimate, percent, rounded_together


def _ratios(logs: np.ndarray) -> list[str]:
    ratios = np.exp(np.quantile(logs, [0.5, 0.025, 0.975]))
    return rounded_together(ratios, min(ratios[2] - ratios[1], max(ratios[1], ratios[0] / 10) * 3))


def change(scale: Scale, draws: np.ndarray) -> str:
    """A difference in words: "average y is 3 higher (95% interval 1 to 5). The chance that it is higher is 98%"."""
    draws = draws * scale.factor
    verb, pronoun = ("are", "they are") if scale.is_odds else ("is", "it is")
    middle, low, high = np.quantile(draws, [0.5, 0.025, 0.975])
    direction = "higher" if middle > 0 else "lower"
    if scale.ratio:
        size, least, most = _ratios(draws)
        named = "" if scale.ratio == "ratio" else f"{scale.ratio}; "
        amount, interval = f"{size} times as high", f"{named}95% interval {least} to {most}"
    else:
        size, least, most = (text.removeprefix("-") for text in estimate(draws if middle > 0 else -draws))
        opposite = "lower" if middle > 0 else "higher"
        span = f"{least} {opposite} to {most} {direction}" if low < 0 < high else f"{least} to {most}"
        amount, interval = f"{size}{scale.unit} {direction}", f"95% interval {span}"
    if not np.ptp(draws):
        return f"{scale.subject} {verb} {amount}: the priors fix that."
    sure = percent(float(np.mean(draws > 0 if middle > 0 else draws < 0)))
    doubt = ", so the direction isn't settled" if low < 0 < high else ""
    return f"{scale.subject} {verb} {amount} ({interval}). The chance that {pronoun} {direction} is {sure}{doubt}."


def level(scale: Scale, draws: np.ndarray) -> str:
    """An overall level in words: "average y is 30 (95% interval 28 to 32)"."""
    draws = np.exp(draws * scale.factor) if scale.ratio else draws * scale.factor
    texts = estimate(draws)
    if scale.unit:
        shown = [float(text) for text in texts]
        texts = ["over 99%" if value >= 100 else f"{text}%" for value, text in zip(shown, texts, strict=True)]
    return f"{scale.subject} is {texts[0]} (95% interval {texts[1]} to {texts[2]})."
