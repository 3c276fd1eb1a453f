"""The command that predicts new rows from a saved fit."""

import io
import sys

import pandas as pd

import credibly as cb
from credibly.atomic import as_path, replacing
from credibly.cli.inputs import Flags, reader_options
from credibly.cli.outputs import as_json, require_writable
from credibly.errors import ReliabilityWarning, warn
from credibly.files import write_csv
from credibly.fitting import Fit
from credibly.formula import parse, variables
from credibly.verdicts.columns import is_serial


def _new_rows(fit: Fit, flags: Flags) -> pd.DataFrame:
    """A column that held labels is read as labels, even if all of those in this file look like numbers."""
    fitted, options = fit.data, reader_options(flags)
    outcomes = {name for each in fit.structure() if each.equations for name in variables(parse(each.response))}
    needs_outcomes = len(fit.responses) > 1 or is_serial(fit)
    wanted = [name for name in fitted.columns if needs_outcomes or name not in outcomes]
    kept = [name for name in flags["keep"] or () if name not in wanted]
    if not wanted and not kept:
        return cb.read_data(flags["data"], **options)
    labels = [name for name in wanted if isinstance(fitted[name].iloc[0], str)]
    options["text"] = [*options.get("text", ()), *kept, *labels]
    return cb.read_data(flags["data"], columns=kept, optional=wanted, **options)


def run_predict(flags: Flags) -> None:
    require_writable(flags, ("output",), ("fit", "data"))
    fit = cb.load(flags["fit"])
    rows = _new_rows(fit, flags)
    seed = fit.settings.seed if flags["seed"] is None else flags["seed"]
    predict = fit.fitted if flags["mean"] else fit.predict
    predicted = predict(rows, prob=flags["prob"], allow_new_levels=flags["allow_new_levels"], seed=seed)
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
