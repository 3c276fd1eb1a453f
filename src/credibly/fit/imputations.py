"""The imputed data sets of a fit from `brm_multiple`."""

from dataclasses import dataclass, field

import numpy as np

from credibly.draws import Convergence, Draws, convergence
from credibly.errors import CrediblyError, DataError, listing
from credibly.formula import TableLike, read_table
from credibly.regression.learning import on_table
from credibly.regression.regression import Regression

IMPUTATION = "imputation__"  # the variable that numbers each draw's data set, from 1


@dataclass(frozen=True, eq=False)
class Imputations:
    """Marks a fit as pooled, and holds its data sets. A saved fit keeps only the first one's rows, and none here."""

    datasets: tuple[TableLike, ...] = field(default=(), repr=False)


def data_set_numbers(draws: Draws) -> np.ndarray | None:
    """The data set of each draw of a pooled fit. It is None if `with_draws` was given a table without that column."""
    return draws[IMPUTATION].astype(int) if IMPUTATION in draws else None


def data_set_count(draws: Draws) -> int:
    numbers = data_set_numbers(draws)
    return 1 if numbers is None else len(np.unique(numbers))


def pooled_convergence(chains: np.ndarray, draws: Draws) -> Convergence:
    """Chains are compared only with those of the same data set. `chains` is variables by chains by iterations."""
    numbers = data_set_numbers(draws)
    of_chain = np.ones(draws.chains) if numbers is None else numbers.reshape(draws.chains, -1)[:, 0]
    rhat, *sizes = np.stack([convergence(chains[:, of_chain == each]) for each in np.unique(of_chain)], axis=1)
    # Each data set has the same weight, so their Monte Carlo variances add.
    return Convergence(rhat.max(axis=0), *(len(each) ** 2 / (1 / each).sum(axis=0) for each in sizes))


def model_on_data_set(first: Regression, data: TableLike, number: int) -> Regression:
    """The first data set's model, with all that it learned, on another. So each variable means the same in both."""
    known = first.frame.table
    try:
        table = read_table(data, known.names).copy()
        if len(table) != (rows := len(known) + len(first.frame.dropped)):
            raise DataError(f"It has {len(table)} rows, and the first has {rows}.")
        model = on_table(first, table.take(known.rows))
        if (own := model.graph.names()) != (wanted := first.graph.names()):
            differing = sorted(set(own) ^ set(wanted))
            raise DataError(f"They differ in {listing(differing, 5) if differing else 'the order of their levels'}.")
    except CrediblyError as error:
        raise DataError(
            f"Data set {number} doesn't give the model of the first. {error} "
            "Imputed data sets need the same rows and columns, and no level that the first lacks."
        ) from None
    return model
