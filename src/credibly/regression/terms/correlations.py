"""Declare the correlations among several normal quantities."""

from collections.abc import Sequence

from credibly.errors import FormulaError
from credibly.kernel.expr import Value
from credibly.kernel.small_matrices import Lower
from credibly.model.correlation import Correlation, pairs
from credibly.model.priors import Lkj
from credibly.model.variables import ParameterKey, Role
from credibly.regression.builder import Builder

MOST_CORRELATED = 40  # the code for their linear algebra grows as the cube of this
MOST_CUBES = 2 * MOST_CORRELATED**3


def require_few_enough(count: int, group: str) -> None:
    if count > MOST_CORRELATED and group:
        raise FormulaError(
            f"{count} coefficients are correlated across {group!r}, and the limit is {MOST_CORRELATED}. "
            "Use || for no correlations or, for a factor f, (1 | g) + (1 | g:f)."
        )
    if count > MOST_CORRELATED:
        raise FormulaError(
            f"{count} responses or me() variables are correlated, and the limit is {MOST_CORRELATED}. "
            "For responses, pass rescor=False."
        )


def declare_correlations(
    builder: Builder, class_: str, group: str, labels: Sequence[str], sds: Sequence[Value], role: Role
) -> Lower:
    """Returns the Cholesky factor of their covariance."""
    require_few_enough(len(labels), group)
    counts = [len(labels), *(block.count for block in builder.graph.blocks if isinstance(block, Correlation))]
    if sum(count**3 for count in counts) > MOST_CUBES:
        raise FormulaError(
            f"The model has too many correlations: its matrices, of up to {max(counts)} rows, may together be as much "
            f"work as two of {MOST_CORRELATED}. Use || in some group terms, for no correlations."
        )
    if len(labels) == 1:
        return [list(sds)]
    couples, stem = [(labels[j], labels[i]) for j, i in pairs(len(labels))], "_".join(filter(None, (class_, group)))
    names = tuple(f"{stem}__{a}__{b}" for a, b in couples)
    prior = builder.priors.choose(
        class_, ParameterKey(), group=group, default="lkj(1)", weak="lkj(2)", describes=[Lkj.describes]
    )
    assert isinstance(prior.distribution, Lkj)
    block = Correlation(names[0], len(labels), prior.distribution, names)
    builder.graph.blocks.append(block)
    builder.record_priors(names, [prior] * len(names))
    builder.graph.prior_names.setdefault(f"prior_{stem}", names[0])
    builder.graph.report(block.value, role, names, labels=[f"{class_}({a},{b})" for a, b in couples], group=group)
    return [[sd * entry for entry in row] for sd, row in zip(sds, block.factor, strict=True)]
