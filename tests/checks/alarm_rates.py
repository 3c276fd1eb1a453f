"""Measure how often the checks cry wolf, and how often they notice a fault.

From the tests folder: python -m checks.alarm_rates [repeats] [scenario ...]
"""

import sys
from collections import Counter

from checks.scenarios import FAULTY, SOUND, simulated_fit


def measure(repeats, names):
    for name in (name for name in SOUND if name in names):
        fits = (
            simulated_fit(*SOUND[name], "weak" if seed % 2 else None, rows=(60, 200, 600)[seed % 3], seed=seed)
            for seed in range(repeats)
        )
        found = [fit.check() for fit in fits]
        kinds = Counter(f"{each.check} {each.status}" for all_ in found for each in all_ if each.status != "ok")
        print(f"{name:20} {sum(not each.ok for each in found)} of {repeats} alarmed", dict(kinds), flush=True)
    for name in (name for name in FAULTY if name in names):
        *model, check, advice = FAULTY[name]
        found = [simulated_fit(*model, seed=seed).check()[check] for seed in range(repeats)]
        statuses, advised = Counter(each.status for each in found), sum(advice in each.next_step for each in found)
        print(f"{name:20} {dict(statuses)}, {advised} of {repeats} with the right advice", flush=True)


if __name__ == "__main__":
    measure(int(sys.argv[1]) if len(sys.argv) > 1 else 30, sys.argv[2:] or [*SOUND, *FAULTY])
