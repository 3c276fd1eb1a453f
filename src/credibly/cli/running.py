"""Run a command, and end every way of failing with one line and an exit code."""

import io
import os
import sys
import warnings
from collections.abc import Sequence
from functools import partial
from typing import Any

import typer

from credibly.cli.commands import app
from credibly.errors import CrediblyError, CrediblyWarning, SamplerWarning

BUG, BAD_INPUT, INTERRUPTED, CLOSED_PIPE = 1, 2, 130, 141
_IN_FLAGS = {
    "cb.default_prior()": "`credibly priors`",
    "cb.weak_priors()": "--weak-priors",
    ", or re_formula='NA' to leave group effects out": "",
    "allow_new_levels=True": "--allow-new-levels",
}


def _say(label: str, message: object) -> None:
    # A formula's error points at its place with a caret, which means nothing on one line.
    lines = [line.strip() for line in str(message).splitlines() if line.strip(" ^")]
    text = " ".join(lines)
    for python, flag in _IN_FLAGS.items():
        text = text.replace(python, flag)
    print(f"{label}: {text}", file=sys.stderr)


def _show_once(shown: set[str], message: Warning | str, *_: Any, **__: Any) -> None:
    if str(message) not in shown:
        shown.add(str(message))
        _say("Warning", message)


def _run(arguments: list[str]) -> int:
    command = typer.main.get_command(app)
    try:
        with command.make_context("credibly", arguments) as context:
            command.invoke(context)
    except typer.Exit as stop:
        return stop.exit_code
    finally:
        sys.stdout.flush()
    return 0


def main(arguments: Sequence[str] | None = None) -> int:
    """The exit code of the command."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with warnings.catch_warnings():
            warnings.showwarning = partial(_show_once, set())
            warnings.simplefilter("always", CrediblyWarning)
            warnings.simplefilter("ignore", SamplerWarning)  # the verdicts say the same
            return _run(list(sys.argv[1:] if arguments is None else arguments) or ["--help"])
    except typer.TyperException as error:
        _say("Error", f"{error.format_message()} See --help.")
        return BAD_INPUT
    except CrediblyError as error:
        _say("Error", error)
        return BAD_INPUT
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        return INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python complains again as it exits
        return CLOSED_PIPE
    except (MemoryError, OSError) as error:
        _say("Error", str(error) or "There isn't enough memory. Use fewer rows, or lower --iter.")
        return BUG
