"""The command that predicts new rows from a saved fit."""

import io
import sys

import numpy as np
import pandas as pd

import credibly as cb
from credibly.atomic import as_path, replacing
from credibly.checks.columns import is_serial
from credibly.cli.inputs import Flags, reader_options
from credibly.cli.outputs import as_json, require_writable
from credibly.errors import DataWarning, ReliabilityWarning, listing, warn
from credibly.files import write_csv
from credibly.fit.fit import Fit
from credibly.wording import counted


def _new_rows(fit: Fit, flags: Flags) -> pd.DataFrame:
    """Read the new data. A column that held labels is read as labels, even if here they all look like numbers."""
    fitted, options = fit.data, reader_options(flags)
    outcomes = {name for each in fit.info.columns.by_response.values() for name in each.outcomes}
    needs_outcomes = len(fit.responses) > 1 or is_serial(fit)
    wanted = [name for name in fitted.columns if needs_outcomes or name not in outcomes]
    kept = [name for name in flags["keep"] or () if name not in wanted]
    if not wanted and not kept:
        return cb.read_data(flags["data"], **options)
    labels = [name for name in wanted if isinstance(fitted[name].iloc[0], str)]
    options["like"] = fit.info.read_options | {"text": [*kept, *labels]}
    rows = cb.read_data(flags["data"], columns=kept, optional=wanted, **options)
    if rows.attrs["read_options"].get("case") == "merge":
        for name in rows.columns.intersection(labels):
            spellings = {_folded(label): label for label in fitted[name].dropna().unique()}
            rows[name] = [spellings.get(_folded(label), label) for label in rows[name]]
    return rows


def _folded(label: object) -> object:
    return label.lower().rstrip(".") if isinstance(label, str) else label


def _incomplete(fit: Fit, rows: pd.DataFrame) -> pd.DataFrame:
    """The cells whose missing values leave a row with no prediction. A series can't do without any of its rows."""
    used, fitted = fit.info.columns.explanatory, fit.data
    needed = [name for name in rows if name in used and not is_serial(fit) and fitted[name].notna().all()]
    return rows[needed].isna()


def run_predict(flags: Flags) -> None:
    require_writable(flags, ("output",), [flags["fit"], flags["data"]])
    fit = cb.load(flags["fit"])
    rows = _new_rows(fit, flags).reset_index(drop=True)
    seed = fit.settings.seed if flags["seed"] is None else flags["seed"]
    predict = fit.fitted if flags["mean"] else fit.predict
    gaps = _incomplete(fit, rows)
    skipped = gaps.any(axis=1) & ~gaps.any(axis=1).all()
    # A complete row stands in for each skipped one, so that errors still name the right rows.
    complete = rows.iloc[np.where(skipped, skipped.argmin(), rows.index)].reset_index(drop=True)
    predicted = predict(complete, prob=flags["prob"], allow_new_levels=flags["allow_new_levels"], seed=seed)
    if skipped.any():
        predicted.loc[skipped.to_numpy()[predicted.index.get_level_values(0)]] = np.nan
        count, names = counted(int(skipped.sum()), "row"), listing(gaps.columns[gaps.any()])
        warn(f"Predictions are empty in {count} with missing values in {names}.", DataWarning)
    for problem in fit.check().problems[:1]:
        warn(f"This fit failed its checks, so don't rely on its predictions. {problem.finding}", ReliabilityWarning)
    if predicted.index.nlevels > 1:
        predicted = predicted.reset_index(level=1)
    table = rows.join(predicted, lsuffix=" (given)").reset_index(drop=True)
    text = io.StringIO()
    if flags["json"]:
        print(as_json(table.astype(object).where(table.notna(), None).to_dict("records")), file=text)
    else:
        write_csv(table, text)
    if flags["output"] is None:
        sys.stdout.write(text.getvalue())
        return
    # Excel shows accents rightly only after a byte-order mark.
    with replacing(as_path(flags["output"])) as file:
        file.write(text.getvalue().encode("ascii" if text.getvalue().isascii() else "utf-8-sig"))
