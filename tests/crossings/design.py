"""Few cases, in which every pair of features still occurs."""

from functools import cache
from itertools import combinations, product

import numpy as np
from crossings.features import LEVELS, Case, declared
from crossings.refusals import exists, refusals_of

from credibly.families.catalogue import FAMILIES

EVERY_CASE = [case for levels in product(*LEVELS) if exists(case := Case(*levels))]
ACCEPTED = [case for case in EVERY_CASE if not refusals_of(case)]


@cache
def _kind(name):
    """Families of a kind differ only in their density, which has tests of its own."""
    family = declared(name)
    if name not in FAMILIES or name in ("gaussian", "cox"):
        return name
    return family.outcome if family.outcome != "number" else "counts" if family.support.whole else "continuous"


def features(case):
    return list(zip(Case._fields, case, strict=True))


def kinds(case):
    return features(case._replace(family=_kind(case.family)))


def pairs(case):
    return list(combinations(features(case), 2))


def pairs_of_kinds(case):
    return [case.family, *combinations(kinds(case), 2)]


def covering(cases, needs, seed):
    """Some of the cases, that together have all that `needs` lists for any of them. Each adds the most that it can."""
    cases, numbers = [cases[at] for at in np.random.default_rng(seed).permutation(len(cases))], {}
    table = np.array([[numbers.setdefault(need, len(numbers)) for need in needs(case)] for case in cases])
    lacking, chosen = np.ones(len(numbers), dtype=bool), []
    while lacking.any():
        best = int(np.argmax(lacking[table].sum(axis=1)))
        lacking[table[best]] = False
        chosen.append(cases[best])
    return chosen
