"""The variables that a fit reports, and what each one is."""

from dataclasses import dataclass
from enum import Enum, IntEnum, auto


@dataclass(frozen=True)
class ParameterKey:
    """Which response, and which of its distributional or non-linear parameters, something belongs to.

    As in brms, `resp` is empty in a model of one response, and `dpar` is empty for mu.
    """

    resp: str = ""
    dpar: str = ""
    nlpar: str = ""

    @property
    def prefix(self) -> str:
        return "_".join(filter(None, (self.dpar, self.resp, self.nlpar)))

    def name(self, *parts: str, stem: str = "") -> str:
        """brms's name for a variable: the stem, then this key's prefix, then the parts, as in b_sigma_x."""
        return "_".join(filter(None, (stem, self.prefix, *parts)))


class Section(Enum):
    """The blocks of the summary with their headings, in the order in which they print."""

    SMOOTHS = "Smoothing Spline Hyperparameters"
    GAUSSIAN_PROCESSES = "Gaussian Process Hyperparameters"
    AUTOCORRELATION = "Correlation Structures"
    GROUPS = "Multilevel Hyperparameters"
    COEFFICIENTS = "Regression Coefficients"
    MONOTONIC = "Monotonic Simplex Parameters"
    TERMS = "Further Parameters of Terms"
    FAMILY = "Further Distributional Parameters"
    SHRINKAGE = "Shrinkage Parameters"
    LATENT = "Noise-free Latent Variables"
    RESIDUAL_CORRELATIONS = "Residual Correlations"
    PARAMETERS = "Parameters"
    DERIVED = "Derived Quantities"


class Rank(IntEnum):
    """The order of a fit's variables, which is brms's. Those of one rank stay in the order of their declaration."""

    INTERCEPTS = auto()
    SLOPES = auto()
    SPECIAL_SLOPES = auto()
    AUTOCORRELATION = auto()
    GROUP_SDS = auto()
    GROUP_CORRELATIONS = auto()
    CURVES = auto()
    FAMILY = auto()
    SHRINKAGE = auto()
    CENTRED_INTERCEPTS = auto()
    OTHERS = auto()
    LEVELS = auto()


@dataclass(frozen=True)
class Listing:
    """What variables are, and where they are listed. Those with no section are left out of the summary."""

    meaning: str
    rank: Rank
    section: Section | None = None


class Role(Enum):
    """The part that a variable plays in its model. Other layers ask for this, and never read it from a name."""

    INTERCEPT = Listing("the intercept, with the predictors at zero", Rank.INTERCEPTS, Section.COEFFICIENTS)
    THRESHOLD = Listing("an ordinal threshold, with the predictors at zero", Rank.INTERCEPTS, Section.COEFFICIENTS)
    CENTRED_INTERCEPT = Listing("either of those, with the predictors at their means", Rank.CENTRED_INTERCEPTS)
    SLOPE = Listing("a slope, or an intercept that isn't centred", Rank.SLOPES, Section.COEFFICIENTS)
    SPECIAL_SLOPE = Listing("a slope of a term such as mo(), cs() or s()", Rank.SPECIAL_SLOPES, Section.COEFFICIENTS)
    GROUP_SD = Listing("the sd of a coefficient between levels", Rank.GROUP_SDS, Section.GROUPS)
    GROUP_CORRELATION = Listing("the correlation of two such coefficients", Rank.GROUP_CORRELATIONS, Section.GROUPS)
    GROUP_EFFECT = Listing("one level's difference from the population", Rank.LEVELS)
    SMOOTH_SD = Listing("the sd of a smooth's weights", Rank.CURVES, Section.SMOOTHS)
    GP_SD = Listing("the sd of a Gaussian process", Rank.CURVES, Section.GAUSSIAN_PROCESSES)
    GP_LENGTH_SCALE = Listing("the length scale of a Gaussian process", Rank.CURVES, Section.GAUSSIAN_PROCESSES)
    BASIS_WEIGHT = Listing("the weight of a basis function", Rank.LEVELS)
    AUTOCORRELATION = Listing("the coefficient of a lag", Rank.AUTOCORRELATION, Section.AUTOCORRELATION)
    MONOTONIC_SHARE = Listing("one step's share of a monotonic effect", Rank.OTHERS, Section.MONOTONIC)
    TERM_PARAMETER = Listing("a term's parameter that no other role describes", Rank.OTHERS, Section.TERMS)
    RESIDUAL_SD = Listing("the scale of every row's residual", Rank.FAMILY, Section.FAMILY)
    FAMILY_PARAMETER = Listing("any other parameter of the family, such as nu", Rank.FAMILY, Section.FAMILY)
    BASELINE_SHARE = Listing("one function's share of a baseline hazard", Rank.OTHERS)
    RESIDUAL_CORRELATION = Listing("a correlation between responses", Rank.OTHERS, Section.RESIDUAL_CORRELATIONS)
    SHRINKAGE = Listing("a parameter of a shrinkage prior", Rank.SHRINKAGE, Section.SHRINKAGE)
    SLOPE_SD = Listing("the prior sd that a shrinkage prior gives a slope", Rank.SHRINKAGE)
    LATENT_PARAMETER = Listing("a mean, sd or correlation of me()'s true values", Rank.OTHERS, Section.LATENT)
    LATENT_VALUE = Listing("a true value under me(), or a missing one under mi()", Rank.LEVELS)
    PARAMETER = Listing("a parameter from Model.param", Rank.OTHERS, Section.PARAMETERS)
    DERIVED = Listing("a quantity from Model.derived", Rank.OTHERS, Section.DERIVED)

    @property
    def section(self) -> Section | None:
        return self.value.section


@dataclass(frozen=True, eq=False)
class Variable:
    """A number or a vector of the model graph whose draws are kept. `key` names it in the graph's expressions."""

    key: str
    size: int | None
    names: tuple[str, ...]  # brms's name for each element
    role: Role
    labels: tuple[str, ...]  # each element's row in the summary
    owner: ParameterKey = ParameterKey()
    group: str = ""
    coefs: tuple[str, ...] = ()  # the coefficient that each element is about, if it is about one
