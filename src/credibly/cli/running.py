"""Run a command, and end every way of failing with one line and an exit code."""

import errno
import io
import os
import sys
import warnings
from collections.abc import Sequence
from contextlib import redirect_stdout
from functools import partial

import typer

from credibly.cli.commands import app
from credibly.errors import CrediblyError, CrediblyWarning, SamplerWarning

BUG, BAD_INPUT, INTERRUPTED, CLOSED_PIPE = 1, 2, 130, 141
# The library's messages give advice in Python. This is the same advice for the command line.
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


def _show_once(shown: set[str], message: Warning | str, *_: object, **__: object) -> None:
    if str(message) not in shown:
        shown.add(str(message))
        _say("Warning", message)


def _run(arguments: list[str]) -> int:
    command, results = typer.main.get_command(app), io.StringIO()
    try:
        with redirect_stdout(results), command.make_context("credibly", arguments) as context:
            command.invoke(context)
    except typer.Exit as stop:
        return stop.exit_code
    finally:
        _write(results.getvalue())
    return 0


def _write(results: str) -> None:
    try:
        sys.stdout.write(results)
        sys.stdout.flush()
    except OSError as error:
        if error.errno == errno.EINVAL:  # Windows reports a closed pipe this way.
            raise BrokenPipeError from None
        raise


def main(arguments: Sequence[str] | None = None) -> int:
    """The exit code of the command."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # Windows would write to a file or a pipe in its legacy code page.
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")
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
        for stream in (sys.stdout, sys.stderr):  # or Python complains again as it exits
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        return CLOSED_PIPE
    except (MemoryError, OSError) as error:
        _say("Error", str(error) or "There isn't enough memory. Use fewer rows, or lower --iter.")
        return BUG
