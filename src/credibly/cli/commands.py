"""The commands and their flags. The library loads only once a command runs, so that help comes at once."""

from typing import Annotated

import typer
from typer import Argument, Context, Option

app = typer.Typer(add_completion=False, rich_markup_mode=None, context_settings={"help_option_names": ["-h", "--help"]})


def _option(name: str, metavar: str, help: str) -> object:
    return Option(name, metavar=metavar, help=help, show_default=False)


Data = Annotated[str, Argument(metavar="DATA", help="A CSV, TSV, Excel, Parquet, SPSS, Stata, SAS or R file.")]
Formula = Annotated[str, Argument(metavar="FORMULA", help="Such as 'y ~ x + (1 | group)'. Keep the quotes.")]
Family = Annotated[
    str | None, _option("--family", "NAME", "The kind of outcome: gaussian (the default), bernoulli, poisson...")
]
Formulas = Annotated[list[str] | None, _option("--formula", "TEXT", "For another parameter: 'sigma ~ x'. Repeatable.")]
NonLinear = Annotated[bool, Option("--nl", help="FORMULA is non-linear, with a --formula for each parameter.")]
Data2 = Annotated[
    list[str] | None,
    _option(
        "--data2", "NAME=FILE", "A matrix that the formula names, with its labels in the first column. Repeatable."
    ),
]
Priors = Annotated[
    list[str] | None, _option("--prior", "TEXT", "Such as 'b: normal(0, 1)' or 'b_x: normal(2, 1)'. Repeatable.")
]
WeakPriors = Annotated[bool, Option("--weak-priors", help="Use weak priors, scaled to the data, where none is stated.")]
Seed = Annotated[int | None, _option("--seed", "N", "Makes the result repeatable.")]
Report = Annotated[str | None, _option("--report", "FILE", "Write the report to this .html or .md file.")]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Quiet = Annotated[bool, Option("--quiet", help="Show no progress.")]
Sep = Annotated[str | None, _option("--sep", "CHAR", "The file's separator, such as ';' or 'tab'.")]
Decimal = Annotated[str | None, _option("--decimal", "CHAR", "The file's decimal mark: '.' or ','.")]
Encoding = Annotated[str | None, _option("--encoding", "NAME", "The file's encoding, such as cp1252.")]
Sheet = Annotated[str | None, _option("--sheet", "NAME", "A sheet, zipped file or R data frame, by name or position.")]
HeaderRow = Annotated[int | None, _option("--header-row", "N", "The row that has the column names, from 1.")]
Dates = Annotated[str | None, _option("--dates", "ORDER", "The order within dates: dmy, mdy or ymd.")]
Missing = Annotated[list[str] | None, _option("--missing", "TEXT", "Another spelling of a missing value. Repeatable.")]
TextColumns = Annotated[list[str] | None, _option("--text", "COLUMN", "Read this column as labels. Repeatable.")]
Case = Annotated[str | None, _option("--case", "merge|keep", "For labels that differ only in letter case.")]
Totals = Annotated[str | None, _option("--totals", "drop|keep", "For rows that look like totals.")]


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"credibly {version('credibly')}")
        raise typer.Exit


@app.callback()
def credibly(
    version: Annotated[
        bool, Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Bayesian regression, from a spreadsheet to a defensible answer.

    \b
    Examples:
      credibly demo --report demo.html
      credibly fit sales.csv 'sales ~ rating' --weak-priors --report sales.html

    \b
    Exit codes:
      0  done
      2  bad input
      3  the fit was made, but failed its checks
    """


@app.command()
def demo(context: Context, report: Report = None, json: Json = False, quiet: Quiet = False) -> None:
    """Fit a regression to the bundled salespeople data.

    \b
    Example:
      credibly demo --report demo.html
    """
    from credibly.cli.fitting import run_demo

    run_demo(context.params)


@app.command()
def fit(
    context: Context,
    data: Data,
    formula: Formula,
    family: Family = None,
    formulas: Formulas = None,
    nl: NonLinear = False,
    data2: Data2 = None,
    prior: Priors = None,
    weak_priors: WeakPriors = False,
    ask: Annotated[
        list[str] | None, _option("--ask", "TEXT", "Give the chance of this: 'b_x > 60'. Repeatable.")
    ] = None,
    report: Report = None,
    save: Annotated[str | None, _option("--save", "FILE", "Save the fit, for `credibly predict`.")] = None,
    json: Json = False,
    quiet: Quiet = False,
    seed: Seed = None,
    chains: Annotated[int | None, _option("--chains", "N", "Independent runs of the sampler; 4 by default.")] = None,
    iter: Annotated[int | None, _option("--iter", "N", "Iterations in each chain; 2000 by default.")] = None,
    warmup: Annotated[int | None, _option("--warmup", "N", "How many of those tune the sampler.")] = None,
    cores: Annotated[int | None, _option("--cores", "N", "Chains to run at once; all cores by default.")] = None,
    adapt_delta: Annotated[float | None, _option("--adapt-delta", "P", "The acceptance rate to aim for.")] = None,
    sep: Sep = None,
    decimal: Decimal = None,
    encoding: Encoding = None,
    sheet: Sheet = None,
    header_row: HeaderRow = None,
    dates: Dates = None,
    missing: Missing = None,
    text: TextColumns = None,
    case: Case = None,
    totals: Totals = None,
) -> None:
    """Fit a regression to a data file, check it, and say what it found.

    \b
    Examples:
      credibly fit sales.csv 'sales ~ rating' --ask 'b_rating > 60' --report sales.html
      credibly fit visits.xlsx 'visits ~ age + (1 | clinic)' --family negbinomial --weak-priors
      credibly fit d.csv 'y ~ x' --formula 'sigma ~ x' --prior 'b dpar=sigma: normal(0, 1)'
    """
    from credibly.cli.fitting import run_fit

    run_fit(context.params)


@app.command()
def priors(
    context: Context,
    data: Data,
    formula: Formula,
    family: Family = None,
    formulas: Formulas = None,
    nl: NonLinear = False,
    data2: Data2 = None,
    weak_priors: Annotated[bool, Option("--weak-priors", help="List weak priors in place of the defaults.")] = False,
    json: Json = False,
    sep: Sep = None,
    decimal: Decimal = None,
    encoding: Encoding = None,
    sheet: Sheet = None,
    header_row: HeaderRow = None,
    dates: Dates = None,
    missing: Missing = None,
    text: TextColumns = None,
    case: Case = None,
    totals: Totals = None,
) -> None:
    """List what can be given a prior, and what it gets by default.

    \b
    Examples:
      credibly priors sales.csv 'sales ~ rating'
      credibly priors sales.csv 'sales ~ rating' --weak-priors
    """
    from credibly.cli.listing import run_priors

    run_priors(context.params)


@app.command()
def predict(
    context: Context,
    fit: Annotated[str, Argument(metavar="FIT", help="A file that `credibly fit --save` wrote.")],
    data: Annotated[str, Argument(metavar="NEWDATA", help="A data file with the model's predictors.")],
    mean: Annotated[bool, Option("--mean", help="Predict the average outcome, and not a single one.")] = False,
    prob: Annotated[float, _option("--prob", "P", "The width of the intervals; 0.95 by default.")] = 0.95,
    allow_new_levels: Annotated[
        bool, Option("--allow-new-levels", help="Accept groups that the fit hasn't seen.")
    ] = False,
    keep: Annotated[
        list[str] | None, _option("--keep", "COLUMN", "Copy this column too, such as an id. Repeatable.")
    ] = None,
    output: Annotated[str | None, _option("--output", "FILE", "Write to this file, and not to the screen.")] = None,
    json: Json = False,
    seed: Seed = None,
    sep: Sep = None,
    decimal: Decimal = None,
    encoding: Encoding = None,
    sheet: Sheet = None,
    header_row: HeaderRow = None,
    dates: Dates = None,
    missing: Missing = None,
    text: TextColumns = None,
    case: Case = None,
    totals: Totals = None,
) -> None:
    """Predict new rows from a saved fit, as CSV.

    \b
    Example:
      credibly fit sales.csv 'sales ~ rating' --save sales.fit
      credibly predict sales.fit new.csv --keep name --output predicted.csv
    """
    from credibly.cli.predicting import run_predict

    run_predict(context.params)
