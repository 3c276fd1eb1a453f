"""A long fit shows its progress to someone who is watching, and Ctrl-C ends it."""

import io
import os
import signal
import subprocess
import sys

import numpy as np
import pytest

import credibly as cb

ENDLESS = """
import threading, numpy as np, credibly as cb
rng = np.random.default_rng(0)
data = {"x": rng.normal(size=50_000), "y": rng.integers(2, size=50_000)}
try:
    cb.brm("y ~ x", data, "bernoulli", iter=2_000_000, thin=1000)
except KeyboardInterrupt:
    for thread in threading.enumerate():
        if thread is not threading.current_thread() and not thread.daemon:
            thread.join()
    print("stopped")
"""


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_a_terminal_shows_progress_and_ctrl_c_stops_every_chain():
    import termios

    screen, terminal = os.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    with subprocess.Popen([sys.executable, "-c", ENDLESS], stdout=subprocess.PIPE, stderr=terminal) as process:
        os.close(terminal)
        try:
            shown = b""
            while b"Sampling" not in shown and (more := os.read(screen, 4096)):
                shown += more
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=60)[0].strip() == b"stopped"
            assert b"%" in shown
        finally:
            process.kill()
            os.close(screen)


@pytest.mark.parametrize(("module", "shown"), [("io", False), ("ipykernel.iostream", True)])
def test_a_bar_is_drawn_in_a_notebook_but_not_in_a_log(monkeypatch, module, shown):
    stream = type("OutStream", (io.StringIO,), {"__module__": module})()
    monkeypatch.setattr("sys.stderr", stream)
    monkeypatch.setattr("credibly.sampler.chains.SECONDS_BEFORE_PROGRESS", -1)
    monkeypatch.setattr("credibly.sampler.chains.SECONDS_BETWEEN_LOOKS", 0)
    cb.brm("y ~ 1", {"y": np.arange(9.0)}, iter=20_000, seed=1)
    assert bool(stream.getvalue()) == shown
