"""Save and load fits."""

import os
from importlib.metadata import version
from pathlib import Path

from credibly.atomic import PathLike, as_path
from credibly.errors import FileError, listing
from credibly.fit.fit import Fit
from credibly.fit.imputations import Imputations
from credibly.model.declared import DeclaredModel
from credibly.records import from_record, to_record
from credibly.regression.parts import RegressionParts
from credibly.regression.regression import Regression
from credibly.storage import archive
from credibly.storage.migrations import migrated
from credibly.storage.schema import VERSION, SavedFit
from credibly.storage.verification import check_values, disagreement


def is_occupied(path: Path) -> bool:
    """An empty file, such as a new temporary one, holds nothing to lose."""
    return os.path.exists(path) and not (path.is_file() and not path.stat().st_size)


def require_replaceable(path: Path) -> None:
    """Refuse a path that holds anything but a fit, or that lies where no file can be made."""
    if is_occupied(path):
        archive.read(path, VERSION)
    folder = next(each for each in path.resolve().parents or [path] if os.path.exists(each))
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise FileError(f"{path} can't be written, as {folder} is not a folder that may be written to.")


def save(fit: Fit, path: PathLike) -> None:
    path, model = as_path(path), fit.model
    require_replaceable(path)
    assert isinstance(model, Regression | DeclaredModel)
    pooled = fit.imputations is not None
    saved = SavedFit(version("credibly"), model.parts, fit.draws, fit.settings, fit.attempts, pooled, check_values(fit))
    archive.write(path, VERSION, to_record(saved))


def load(path: PathLike) -> Fit:
    path = as_path(path)
    file_version, record = archive.read(path, VERSION)
    try:
        saved = from_record(SavedFit, migrated(record, file_version), "fit")
        model = Regression(saved.model) if isinstance(saved.model, RegressionParts) else DeclaredModel(saved.model)
        fit = Fit(model, saved.draws, saved.settings, saved.attempts, Imputations() if saved.pooled else None)
        _require_matching_draws(fit)
        difference = saved.check_values and disagreement(fit, saved.check_values)
    except KeyError as error:
        raise archive.damaged(path, f"it lacks {error}") from None
    except Exception as error:  # a whole file that credibly didn't write can hold anything
        raise archive.damaged(path, error) from None
    if difference:
        raise FileError(
            f"{path} doesn't give the results here that it gave when it was saved: {difference}. It was left as it is: "
            f"open it with credibly {saved.written_by}, which wrote it, or move it and fit the model again."
        )
    return fit


def _require_matching_draws(fit: Fit) -> None:
    reported = fit.model.graph.reported()
    needed = [name for each in reported if each.role.section or fit.attempts for name in each.names]
    if lacking := [name for name in needed if name not in fit.draws]:
        raise ValueError(f"it has no draws of {listing(lacking, 3)}")
    if fit.attempts and (unlabelled := fit.model.graph.arrays.keys() - fit.draws.arrays.keys()):
        raise ValueError(f"it has no labels for {listing(sorted(unlabelled), 3)}")
    if not fit.ndraws or fit.draws.names[: len(fit.parameters)] != fit.parameters:
        raise ValueError("its draws don't match its model")
