"""Save and load fits, and reuse a saved one for as long as nothing that matters has changed."""

from dataclasses import asdict, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar

from credibly.atomic import as_path
from credibly.draws import Draws
from credibly.errors import RefitWarning, warn
from credibly.fit import archive
from credibly.fit.diagnostics import Attempt
from credibly.fit.posterior import Posterior
from credibly.fit.settings import Settings
from credibly.model.source import Source
from credibly.model.told import Told
from credibly.regression.regression import Regression

AnyFit = TypeVar("AnyFit", bound=Posterior)
SOURCES: dict[str, Any] = {"regression": Regression, "model": Told}


def require_replaceable(path: Path) -> None:
    """Refuse a path that holds anything but a fit."""
    if path.exists() and (path.is_dir() or path.stat().st_size):
        archive.read(path)


def save(fit: Posterior, path: Any) -> None:
    """Write the fit to one file, which `credibly.load` reads. It holds only the data columns that the model uses.

    An earlier fit at that path is replaced. Any other file is not.
    """
    path = as_path(path)
    require_replaceable(path)
    state = {
        "credibly": version("credibly"),
        "source": fit.source.state(),
        "draws": fit.draws.state(),
        "settings": asdict(fit.settings) | {"cores": None, "refresh": None},
        "attempts": [asdict(attempt) for attempt in fit.attempts],
    }
    archive.write(path, state)


def load(kind: type[AnyFit], path: Any) -> AnyFit:
    state = archive.read(as_path(path))
    try:
        source = SOURCES[state["source"]["kind"]].from_state(state["source"])
        attempts = tuple(Attempt(**each | {"modes": tuple(each["modes"])}) for each in state["attempts"])
        return kind(source, Draws.from_state(state["draws"]), Settings(**state["settings"]), attempts)
    except Exception as error:  # a whole file that credibly didn't write can hold anything
        raise archive.damaged(as_path(path), error) from None


def _changes(old: Posterior, source: Source, settings: Settings, seeded: bool) -> list[str]:
    before, after = (
        {name: archive.digest(part) for name, part in each.ingredients().items()} for each in (old.source, source)
    )
    changed = [name for name in after if before.get(name) != after[name]] or [
        name for name in before if name not in after
    ]
    ignored = ("cores", "refresh") if seeded else ("cores", "refresh", "seed")
    for name, value in asdict(settings).items():
        if name not in ignored and value != (was := getattr(old.settings, name)):
            changed.append(f"`{name}` (from {was} to {value})")
    if old.ndraws != old.settings.chains * old.settings.kept or not (old.attempts or old.prior_only):
        changed.append("the draws (the saved ones came from with_draws)")
    return changed


def fitted(kind: type[AnyFit], source: Source, sampler: dict[str, Any], file: Any = None) -> AnyFit:
    """A new fit, or the one in `file` if it is still the same fit."""
    settings = Settings(**sampler)
    if file is not None and as_path(file).exists():
        old = load(kind, file)
        changed = _changes(old, source, settings, seeded=sampler.get("seed") is not None)
        if not changed:
            if isinstance(source, Regression) and isinstance(old.source, Regression):
                old.source.original = source.original
            return replace(old, settings=replace(settings, seed=old.settings.seed)).warned()
        warn(f"Refitting, and replacing {file}, since this changed: {'; '.join(changed[:8])}.", RefitWarning)
    fit = kind.sampled(source, settings)
    if file is not None:
        save(fit, file)
    return fit.warned()
