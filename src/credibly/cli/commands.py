"""The commands and their flags. The library is imported only once a command runs, so that help comes at once."""

import typer

import credibly as cb

app = typer.Typer(no_args_is_help=True, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)


@app.callback()
def credibly() -> None:
    """Bayesian regression, from a spreadsheet to a defensible answer."""


@app.command()
def demo() -> None:
    """Fit a regression to the bundled salespeople data."""
    priors = [
        cb.prior("normal(400, 200)", "Intercept"),
        cb.prior("normal(0, 100)", "b"),
        cb.prior("exponential(0.005)", "sigma"),
    ]
    fit = cb.brm("sales ~ customer_rate", cb.datasets.salespeople().dropna(), prior=priors, seed=6)
    typer.echo(f"{fit}\n\nThe chance that b_customer_rate > 60 is {fit.prob('b_customer_rate > 60'):.0%}.")
