"""The command that lists a model's priors."""

import credibly as cb
from credibly.cli.inputs import Flags, formula_of, read
from credibly.cli.outputs import as_json
from credibly.cli.prior_flags import as_flag, rows_of
from credibly.regression.prior import SELECTORS


def run_priors(flags: Flags) -> None:
    formula = formula_of(flags)
    model = formula, read(flags, formula)[0], flags["family"]
    if flags["weak_priors"]:
        rows = cb.weak_priors(*model)
        records = [
            {"prior": row.text, "class": row.class_} | {key: getattr(row, key) for key in (*SELECTORS, "lb", "ub")}
            for row in rows
        ]
    else:
        table = cb.default_prior(*model)
        rows, records = rows_of(table), table.to_dict("records")
    if flags["json"]:
        print(as_json([record | {"flag": as_flag(row)} for record, row in zip(records, rows, strict=True)]))
        return
    kind = "Weak priors, scaled to the data" if flags["weak_priors"] else "The default priors"
    print(f"{kind}. Edit any line, and add it to `credibly fit`:\n", *(f"  {as_flag(row)}" for row in rows), sep="\n")
