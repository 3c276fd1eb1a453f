"""`Fit.update`: fit a model again with some things changed."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import NamedTuple

import pandas as pd

from credibly.atomic import PathLike
from credibly.errors import ArgumentError
from credibly.fit.fit import Fit
from credibly.fit.parallel import ExecutorLike
from credibly.fit.sampler_arguments import SamplerArguments
from credibly.fitting import fit_model
from credibly.formula import TableLike
from credibly.inference.settings import Settings
from credibly.many.imputed import copied_data_sets, pooled_fit
from credibly.regression.learning import updated
from credibly.regression.prior import Priors
from credibly.regression.regression import Regression
from credibly.regression.specification import Families, Formula


class ModelChanges(NamedTuple):
    """The arguments of `Fit.update` that change the model. None leaves a part as it was."""

    formula: Formula | None
    newdata: TableLike | Sequence[TableLike] | None
    family: Families | None
    prior: Priors
    data2: Mapping[str, pd.DataFrame] | None


def update(
    fit: Fit, changes: ModelChanges, sampler: SamplerArguments, file: PathLike | None, executor: ExecutorLike | None
) -> Fit:
    earlier = asdict(fit.settings)
    other_parameters = changes.formula is not None or changes.family is not None
    if isinstance(earlier["init"], list) and (other_parameters or "chains" in sampler):
        earlier["init"] = None  # starting values belong to particular chains and parameters
    sampler = {**earlier, **sampler}
    if fit.imputations is not None:
        if file is not None:
            raise ArgumentError("A fit from brm_multiple() can't be reused through `file`. Use save() on the result.")
        assert isinstance(fit.model, Regression)
        datasets = fit.imputations.datasets
        if changes.newdata is not None or not datasets:
            datasets = copied_data_sets(changes.newdata)
        first = updated(fit.model, *changes._replace(newdata=datasets[0]))
        return pooled_fit(first, datasets, Settings(**sampler), executor)
    if executor is not None:
        raise ArgumentError("`executor` is for a fit from brm_multiple(). To run more chains at once, use `cores`.")
    if all(change is None for change in changes):
        return fit_model(fit.model, sampler, file)
    if not isinstance(fit.model, Regression):
        raise ArgumentError(
            "A Model()'s fit can change only its sampler arguments. Declare the model again to change more."
        )
    return fit_model(updated(fit.model, *changes), sampler, file)
