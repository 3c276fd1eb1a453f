"""Bayesian regression with brms's answers, no compiler and no wait.

Each name is imported when it is first used, so that the command line starts at once and plotting loads only to plot.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from credibly._public import *  # noqa: F403
    from credibly.plots import stat_dots as stat_dots
    from credibly.plots import stat_halfeye as stat_halfeye
    from credibly.plots import stat_interval as stat_interval
    from credibly.plots import stat_lineribbon as stat_lineribbon
    from credibly.plots import stat_pointinterval as stat_pointinterval
    from credibly.plots import stat_slab as stat_slab

_LAYERS = ("stat_dots", "stat_halfeye", "stat_interval", "stat_lineribbon", "stat_pointinterval", "stat_slab")


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    if name == "__all__":
        return __dir__()
    home = import_module("credibly.plots" if name in _LAYERS else "credibly._public")
    if name not in home.__all__:
        raise import_module("credibly.errors").no_such_name("credibly", name, __dir__())
    return globals().setdefault(name, getattr(home, name))


def __dir__() -> list[str]:
    return [*import_module("credibly._public").__all__, *_LAYERS]
