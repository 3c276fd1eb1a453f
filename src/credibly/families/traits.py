"""The terms in which a family says what its parameters mean, and which families are its relatives."""

from dataclasses import dataclass
from enum import Enum, auto


class MuMeaning(Enum):
    """What the main parameter, mu, is. The report uses this to say what a coefficient is a change in."""

    UNSTATED = auto()  # nothing plain, so effects are described by predictions, which is right for any family
    MEAN = auto()  # the outcome's mean, for each unit of exposure if there is one
    PROBABILITY = auto()  # the probability of a success in one trial
    LOG_MEDIAN = auto()  # the log of the outcome's median
    QUANTILE = auto()  # one quantile of the outcome; the family isn't meant to match the rest of the data
    HAZARD_RATIO = auto()  # the multiplier of a baseline hazard; the outcome has no mean
    CUMULATIVE_SHIFT = auto()  # a shift of every cumulative probability, on the link's scale
    RATE_WITHOUT_EXTRA_ZEROS = auto()  # the mean of a count, apart from the zeros that inflate it


class DparMeaning(Enum):
    """What a parameter other than mu is."""

    UNSTATED = auto()  # it is only ever called by its name
    SPREAD = auto()  # the scale of the outcomes around their predictions
    TAIL_WEIGHT = auto()  # how heavy the tails are, as degrees of freedom say
    EXTRA_ZEROS = auto()  # the probability of a zero on top of any that the base distribution gives
    HURDLE = auto()  # the probability of a zero, where all other outcomes come from the base distribution


class Structured(Enum):
    """Parameters that are declared as a set, because they constrain each other."""

    THRESHOLDS = auto()  # one between each ordered category and the next
    RISING_THRESHOLDS = auto()  # the same, kept in increasing order
    BASELINE_HAZARD = auto()  # the weights of a baseline hazard's basis functions
    MIXING_PROPORTIONS = auto()  # the shares of a mixture's components
    RISING_INTERCEPTS = auto()  # a mixture's intercepts, kept in increasing order to identify its components


@dataclass(frozen=True)
class Relatives:
    """The names of the families that a check suggests when this one misses the data. Without one, advice is general."""

    overdispersed: str = ""  # allows more spread
    zero_inflated: str = ""  # allows more zeros
    hurdle: str = ""  # gives zeros a probability of their own, so it allows fewer too
    heavy_tailed: str = ""  # is swayed less by outliers
