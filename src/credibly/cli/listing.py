"""The command that lists a model's priors."""

import credibly as cb
from credibly.cli.inputs import Flags, family_of, formula_of, read, read_data2
from credibly.cli.outputs import as_json
from credibly.cli.prior_flags import as_flag, rows_of
from credibly.regression.prior import SELECTORS


def run_priors(flags: Flags) -> None:
    formula = formula_of(flags)
    data, family, data2 = read(flags, formula)[0], family_of(flags), read_data2(flags)
    if flags["weak_priors"]:
        rows = cb.weak_priors(formula, data, family, data2=data2)
        records = [
            {"prior": row.text, "class": row.class_} | {key: getattr(row, key) for key in (*SELECTORS, "lb", "ub")}
            for row in rows
        ]
    else:
        table = cb.default_prior(formula, data, family, data2=data2)
        rows, records = rows_of(table), table.to_dict("records")
    if flags["json"]:
        print(as_json([record | {"flag": as_flag(row)} for record, row in zip(records, rows, strict=True)]))
        return
    kind = "Weak priors, scaled to the data" if flags["weak_priors"] else "The default priors"
    print(f"{kind}. Edit any line, and add it to `credibly fit`:\n", *(f"  {as_flag(row)}" for row in rows), sep="\n")
