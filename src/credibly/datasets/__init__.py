"""Data that ships with credibly."""

from importlib.resources import files

import pandas as pd


def salespeople() -> pd.DataFrame:
    """351 salespeople: `promoted` (0 or 1), `sales` (thousands of dollars), `customer_rate` and `performance`.

    One row has missing values. From Keith McNulty's Handbook of Regression Modeling in People Analytics (2021),
    by way of the MIT-licensed package peopleanalyticsdata.
    """
    with (files(__name__) / "salespeople.csv").open() as file:
        return pd.read_csv(file)
