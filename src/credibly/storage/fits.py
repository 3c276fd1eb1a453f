"""Save and load fits, and reuse a saved one for as long as nothing that matters has changed."""

import os
from dataclasses import asdict, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar

from credibly.atomic import as_path
from credibly.checks.misstated import prior_problems
from credibly.draws import Draws
from credibly.errors import FileError, PriorWarning, RefitWarning, listing, warn
from credibly.fit.posterior import Posterior
from credibly.inference.diagnostics import Attempt
from credibly.inference.found_modes import Modes
from credibly.inference.settings import Settings
from credibly.model.declared import DeclaredModel
from credibly.model.definition import ModelDefinition
from credibly.regression.regression import Regression
from credibly.storage import archive

AnyFit = TypeVar("AnyFit", bound=Posterior)
SOURCES: dict[str, Any] = {"regression": Regression, "model": DeclaredModel}


def _occupied(path: Path) -> bool:
    """An empty file, such as a new temporary one, holds nothing to lose."""
    return os.path.exists(path) and not (path.is_file() and not path.stat().st_size)


def require_replaceable(path: Path) -> None:
    """Refuse a path that holds anything but a fit, or that lies where no file can be made."""
    if _occupied(path):
        archive.read(path)
    folder = next(each for each in path.resolve().parents or [path] if os.path.exists(each))
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise FileError(f"{path} can't be written, as {folder} is not a folder that may be written to.")


def save(fit: Posterior, path: Any) -> None:
    """Write the fit to one file, which `credibly.load` reads. It holds only the data columns that the model uses.

    An earlier fit at that path is replaced. Any other file is not.
    """
    path = as_path(path)
    require_replaceable(path)
    state = {
        "credibly": version("credibly"),
        "source": fit.model.state(),
        "draws": fit.draws.state(),
        "settings": asdict(fit.settings) | {"cores": None, "refresh": None},
        "attempts": [asdict(attempt) for attempt in fit.attempts],
    }
    archive.write(path, state)


def load(kind: type[AnyFit], path: Any) -> AnyFit:
    state = archive.read(as_path(path))
    try:
        model = SOURCES[state["source"]["kind"]].from_state(state["source"])
        attempts = tuple(map(_attempt, state["attempts"]))
        fit = kind(model, Draws.from_state(state["draws"]), Settings(**state["settings"]), attempts)
        _require_matching_draws(fit)
        model.header()  # which reads the parts of the state that building the model doesn't
        return fit
    except Exception as error:  # a whole file that credibly didn't write can hold anything
        raise archive.damaged(as_path(path), error) from None


def _attempt(state: dict[str, Any]) -> Attempt:
    if not all(isinstance(value, int | float) for name, value in state.items() if name not in ("modes", "search")):
        raise ValueError("a record of the sampler isn't a number")
    search = Modes.from_state(state["search"]) if state.get("search") else None
    return replace(Attempt(**state), modes=tuple(map(int, state["modes"])), search=search)


def _require_matching_draws(fit: Posterior) -> None:
    """The model is built again on loading, so its variables must still be those that were saved."""
    reported = fit.model.graph.reported()
    needed = [name for each in reported if each.heading or fit.attempts for name in each.names]
    if lacking := [name for name in needed if name not in fit.draws]:
        raise ValueError(f"it has no draws of {listing(lacking, 3)}")
    if not fit.ndraws or fit.draws.names[: len(fit.parameters)] != fit.parameters:
        raise ValueError("its draws don't match its model")


def _digests(model: ModelDefinition) -> dict[str, str]:
    return {name: archive.digest(part) for name, part in model.cache_key().items()}


def _changes(old: Posterior, model: ModelDefinition, settings: Settings, seeded: bool) -> list[str]:
    before, after = _digests(old.model), _digests(model)
    changed = [name for name in after if before.get(name) != after[name]]
    changed = changed or [name for name in before if name not in after]
    ignored = ("cores", "refresh") if seeded else ("cores", "refresh", "seed")
    for name, value in asdict(settings).items():
        if name not in ignored and value != (was := getattr(old.settings, name)):
            changed.append(f"`{name}` (from {was} to {value})")
    if old.ndraws != old.settings.chains * old.settings.kept or not (old.attempts or old.prior_only):
        changed.append("the draws (the saved ones came from with_draws)")
    return changed


def _warned(fit: AnyFit) -> AnyFit:
    for problem in prior_problems(fit.model, fit.draws) if fit.attempts else ():
        warn(problem, PriorWarning)
    return fit.warned()


def fitted(kind: type[AnyFit], model: ModelDefinition, sampler: dict[str, Any], file: Any = None) -> AnyFit:
    """A new fit, or the one in `file` if it is still the same fit."""
    settings = Settings(**sampler)
    if file is not None and _occupied(as_path(file)):
        old = load(kind, file)
        changed = _changes(old, model, settings, seeded=sampler.get("seed") is not None)
        if not changed:
            if isinstance(model, Regression) and isinstance(old.model, Regression):
                old = replace(old, model=old.model.with_rows_of(model))
            return _warned(replace(old, settings=replace(settings, seed=old.settings.seed)))
        warn(f"Refitting, and replacing {file}, since this changed: {'; '.join(changed[:8])}.", RefitWarning)
    elif file is not None:
        require_replaceable(as_path(file))  # before the time is spent
    fit = kind.sampled(model, settings)
    if file is not None:
        save(fit, file)
    return _warned(fit)
