"""On a real Dask cluster of separate processes."""

import os
import threading
import time

import numpy as np
import pandas as pd
import psutil
import pytest
from distributed import Client, LocalCluster

import credibly as cb

pytestmark = pytest.mark.filterwarnings("ignore::credibly.SamplerWarning")


@pytest.fixture(scope="module")
def client():
    closed = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 100}
    # Without a dashboard, the scheduler still serves its health over HTTP.
    health = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, processes=True, scheduler_kwargs=health, **closed) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(0)
    x = rng.normal(size=480)
    return pd.DataFrame({"shop": np.arange(480) // 20, "x": x, "y": x + rng.normal(size=480)})


def test_every_kind_of_job_gives_what_threads_give(client, data):
    fit, firm = cb.brm("y ~ x", data, seed=1), {"firm": cb.prior("normal(0, 0.1)")}
    for call in (
        lambda **where: cb.brm_multiple("y ~ x", [data, data + 1], seed=1, **where).as_draws_df(),
        lambda **where: fit.compare_priors(firm, **where),
        lambda **where: pd.DataFrame(fit.kfold(3, **where).pointwise),
        lambda **where: cb.calibrate("y ~ 1", data[:8], nsims=12, seed=1, **where).ranks,
    ):
        assert call(executor=client).equals(call())


def test_killing_a_worker_midway_loses_no_fit_warning_or_error(client, data):
    flawed = data.assign(x=data["x"].where(data["shop"] != 5, 1.0).where(data.index != 0))
    victim, killed = psutil.Process(min(client.run(os.getpid).values())), threading.Event()

    def kill_once_it_has_work():
        deadline = time.monotonic() + 60
        while time.monotonic() < deadline and not killed.is_set():
            if sum(map(len, client.processing().values())) > 2:
                victim.kill()
                killed.set()

    with pytest.warns(cb.CrediblyWarning):
        expected = cb.brm_by("y ~ x", flawed, by="shop", seed=1)
    killer = threading.Thread(target=kill_once_it_has_work)
    killer.start()
    with pytest.warns(cb.CrediblyWarning) as given:
        fits = cb.brm_by("y ~ x", flawed, by="shop", seed=1, executor=client)
    assert killed.is_set()
    killer.join()
    assert victim.pid not in client.run(os.getpid, on_error="ignore").values()
    assert {shop: fit.draws for shop, fit in fits.items()} == {shop: fit.draws for shop, fit in expected.items()}
    assert list(fits.failures) == [5]
    assert repr(fits.failures) == repr(expected.failures)
    assert any(each.category is cb.DataWarning and "For '0': Dropped 1" in str(each.message) for each in given)
