"""What a coefficient is a change in, for each family and link."""

import math
from dataclasses import dataclass

from credibly.formula import Call, Name, deparse, parse
from credibly.model.structure import Equation, Structure

ORDINAL = ("cumulative", "sratio", "cratio", "acat")
_SUCCESSES = ("binomial", "beta_binomial")
_COUNTS = ("poisson", "negbinomial", "geometric")
# Those whose first parameter is the outcome's mean. A family that isn't named here is described by its predictions.
_MEANS = (
    "gaussian",
    "student",
    "skew_normal",
    "exgaussian",
    "gamma",
    "inverse.gaussian",
    "exponential",
    "weibull",
    "beta",
)
_LOG_BASES = {"log": 1.0, "log2": math.log(2), "log10": math.log(10)}
_OTHER_PARAMETERS = {
    "sigma": "the spread of {y} (sigma)",
    "zi": "an extra zero (zi)",
    "hu": "a zero (hu)",
}


@dataclass(frozen=True)
class Scale:
    """Draws times `factor` are differences in `subject`, or with `ratio` the logs of its ratios."""

    subject: str
    ratio: str = ""  # the ratio's name, such as "odds ratio"
    factor: float = 1.0
    unit: str = ""
    plural: bool = False


def chance_of(subject: str) -> Scale:
    return Scale(subject, factor=100, unit=" percentage points")


def event(structure: Structure) -> str:
    node = parse(structure.response)
    if isinstance(node, Call) and node.function == "I":
        return deparse(node.args[0])
    return f"{structure.response} is {structure.event or 1}"


def bare_column(structure: Structure, addition: str) -> str:
    """The column in an addition such as trials(n), if there is nothing else in it."""
    call = parse(structure.additions.get(addition, "0"))
    return call.args[0].name if isinstance(call, Call) and call.args and isinstance(call.args[0], Name) else ""


def of_mean(structure: Structure, per_trial: bool = False) -> Scale:
    """The scale of differences between expected outcomes. `per_trial` says that each row has one trial."""
    y, family, node = structure.response, structure.family.lower(), parse(structure.response)
    if family == "bernoulli":
        return chance_of(f"the probability that {event(structure)}")
    if per_trial:
        return chance_of(f"the probability that one trial counts towards {y}")
    if isinstance(node, Call) and node.function in _LOG_BASES and len(node.args) == 1 and not node.keywords:
        return Scale(f"typical {deparse(node.args[0])} (its geometric mean)", "ratio", _LOG_BASES[node.function])
    return Scale(f"average {y}")


def of_coefficients(structure: Structure, equation: Equation) -> Scale | None:
    """None where a coefficient has no plain meaning, as under a probit link."""
    y, family, link = structure.response, structure.family.lower(), equation.link
    if equation.name not in structure.parameters or "mixture" in family:
        return None
    if equation.name != structure.parameters[0]:
        subject = _OTHER_PARAMETERS.get(equation.name, "the parameter {name}")
        subject = subject.format(y=f"log {y}" if "lognormal" in family else y, name=equation.name)
        if link == "logit" and equation.name in ("zi", "hu"):
            return Scale(f"the odds of {subject}", "odds ratio", plural=True)
        return Scale(subject, "ratio") if link == "log" and not equation.name.startswith("mu") else None
    if "trunc" in structure.additions:
        return None
    if family == "cox":
        return Scale("the hazard (the risk of the event at any moment)", "hazard ratio")
    if link == "logit" and family in ("bernoulli", "cumulative", *_SUCCESSES):
        odds = {"bernoulli": f"that {event(structure)}", "cumulative": f"of a higher category of {y}"}
        if family == "cumulative" and len(structure.equations) > 1:
            return None
        return Scale(f"the odds {odds.get(family, f'that one trial counts towards {y}')}", "odds ratio", plural=True)
    if family == "lognormal" and link == "identity":
        return Scale(f"median {y}", "ratio")
    if family == "asym_laplace" and link == "identity":
        return Scale(f"the fitted quantile of {y}")
    if family in ("bernoulli", *_SUCCESSES) and link in ("identity", "log"):
        subject = (
            f"the probability that {event(structure) if family == 'bernoulli' else f'one trial counts towards {y}'}"
        )
        return chance_of(subject) if link == "identity" else Scale(subject, "risk ratio")
    if family in (*_COUNTS, *_MEANS) and link == "log":
        exposed = "rate" in structure.additions or any(part.kind == "offset" for part in equation.parts)
        return Scale(f"the rate of {y}" if exposed else f"average {y}", "rate ratio" if family in _COUNTS else "ratio")
    if family in (*_COUNTS, *_MEANS) and link == "identity" and "rate" not in structure.additions:
        return of_mean(structure)
    if family.removeprefix("zero_inflated_") in _COUNTS and link == "log":
        return Scale(f"the rate of {y}, extra zeros aside,", "rate ratio")
    return None
