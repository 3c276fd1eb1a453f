"""`file=`: a saved fit is reused for as long as nothing that matters has changed."""

from dataclasses import asdict, replace
from pathlib import Path

from credibly.errors import RefitWarning, warn
from credibly.fit.fit import Fit
from credibly.inference.settings import Settings
from credibly.model.definition import ModelDefinition
from credibly.regression.regression import Regression
from credibly.storage import archive
from credibly.storage.fits import is_occupied, load, require_replaceable


def reusable(path: Path, model: ModelDefinition, settings: Settings, *, seeded: bool) -> Fit | None:
    """The fit in the file, if it is still the fit of this model. Otherwise the file is free to be replaced."""
    if not is_occupied(path):
        require_replaceable(path)  # before the time is spent
        return None
    old = load(path)
    if changed := _changes(old, model, settings, seeded):
        warn(f"Refitting, and replacing {path}, since this changed: {'; '.join(changed[:8])}.", RefitWarning)
        return None
    if isinstance(model, Regression) and isinstance(old.model, Regression):
        # The table has the same values, but perhaps another index and other unused columns.
        old = replace(old, model=Regression(replace(old.model.parts, frame=model.frame, origin=model.parts.origin)))
    return replace(old, settings=replace(settings, seed=old.settings.seed))


def _digests(model: ModelDefinition) -> dict[str, str]:
    return {name: archive.digest(part) for name, part in model.cache_key().items()}


def _changes(old: Fit, model: ModelDefinition, settings: Settings, seeded: bool) -> list[str]:
    before, after = _digests(old.model), _digests(model)
    changed = [name for name in after if before.get(name) != after[name]]
    changed = changed or [name for name in before if name not in after]
    ignored = ("cores", "refresh") if seeded else ("cores", "refresh", "seed")
    for name, value in asdict(settings).items():
        if name not in ignored and value != (was := getattr(old.settings, name)):
            changed.append(f"`{name}` (from {was} to {value})")
    if old.imputations is not None:
        changed.append("the draws (the saved ones pool several data sets)")
    elif old.ndraws != old.settings.chains * old.settings.kept or not (old.attempts or old.prior_only):
        changed.append("the draws (the saved ones came from with_draws)")
    return changed
