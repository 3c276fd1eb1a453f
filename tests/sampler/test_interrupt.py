"""A long fit shows its progress, and Ctrl-C ends it."""

import signal
import subprocess
import sys

import pytest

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
def test_ctrl_c_stops_every_chain():
    with subprocess.Popen([sys.executable, "-c", ENDLESS], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            shown = b""
            while b"Sampling" not in shown and (more := process.stderr.read1()):
                shown += more
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=60)[0].strip() == b"stopped"
            assert b"%" in shown
        finally:
            process.kill()
