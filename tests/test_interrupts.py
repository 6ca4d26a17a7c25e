"""Ctrl-C, as real signals in child processes."""

import os

import pytest

from tests.helpers import python

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs POSIX signals")

PRELUDE = '''
import os, signal, sys, threading, time
import kmeans_frames as kf
from kmeans_frames.engine import backend
from tests.helpers import PANDAS, XY, overlapping

signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background jobs ignore it

def seconds_to_interrupt(call, is_time):
    """Repeat the call, send SIGINT once is_time(), and return how long it took to be raised."""
    sent = []
    def send():
        while not is_time():
            time.sleep(0.001)
        sent.append(time.monotonic())
        os.kill(os.getpid(), signal.SIGINT)
    try:
        threading.Thread(target=send, daemon=True).start()
        while True:
            call()
    except KeyboardInterrupt:
        return time.monotonic() - sent[0]

def after(seconds):
    end = time.monotonic() + seconds
    return lambda: time.monotonic() > end

def is_running(file, function):
    """Return a test of whether any thread is in such a function."""
    def frames():
        for frame in sys._current_frames().values():
            while frame:
                yield frame.f_code
                frame = frame.f_back
    return lambda: any(file in x.co_filename and x.co_name == function for x in frames())
'''
# Tests share the machine, so this is more than the second that a user waits.
PROMPT = 3


@pytest.mark.parametrize("rule", ["", "sizes='equal'", "trim=0.05"])
def test_any_moment_of_a_fit_can_be_interrupted(rule):
    script = f"""
backend.LOAD_SECONDS = backend.COMPILE_SECONDS = -1
df = PANDAS.points(overlapping(3000, 2, 5))
fit = lambda: df.kmeans.fit(XY, 8, {rule}).model
model = fit()
waits = [seconds_to_interrupt(fit, after(0.01 + step / 500)) for step in range(25)]
print(max(waits), fit() == model, backend.kernels is not None)
"""
    wait, *sound = python("-c", PRELUDE + script).split()
    assert float(wait) < PROMPT
    assert sound == ["True", "True"]


def test_a_long_solve_of_sizes_is_interrupted_and_its_threads_end():
    script = """
backend.LOAD_SECONDS = backend.COMPILE_SECONDS = -1
df = PANDAS.points(overlapping(20_000, 2, 5))
df.head(999).kmeans.fit(XY, 3, sizes="equal", n_init=1)
fit = lambda: df.kmeans.fit(XY, init=df.head(2000), sizes="equal", distances="none")
solving = is_running("assignment", "_transport")
print(seconds_to_interrupt(fit, solving))
started = time.monotonic()
for thread in set(threading.enumerate()) - {threading.main_thread()}:
    thread.join()
print(time.monotonic() - started)
"""
    assert max(map(float, python("-c", PRELUDE + script).split())) < PROMPT


def test_an_interrupted_import_or_compile_leaves_the_kernels_working(tmp_path):
    script = """
import warnings
warnings.simplefilter("error")
warnings.filterwarnings("ignore", module="pyspark")  # which pandera imports
df = PANDAS.frame(x=[1, 9])
model = kf.Model.from_centroids(PANDAS.frame(x=[8, 0]))
backend.LOAD_SECONDS = backend.COMPILE_SECONDS = -1
def predict():
    return df.kmeans.predict(model, distances="nearest")["Cluster"].tolist()
moments = [is_running("numba", "<module>"), is_running("numba", "compile_extra")]
print(max(seconds_to_interrupt(predict, moment) for moment in moments))
print(predict(), backend.kernels is not None)
"""
    wait, outcome = python("-c", PRELUDE + script, NUMBA_CACHE_DIR=str(tmp_path)).splitlines()
    assert float(wait) < PROMPT
    assert outcome == "[2, 1] True"
    assert any(path.is_file() for path in tmp_path.rglob("*"))


def test_a_script_that_is_interrupted_in_a_compile_exits_without_finishing_it(tmp_path):
    script = """
seconds_to_interrupt(kf.warm_up, is_running("numba", "compile_extra"))
print("interrupted")
"""
    assert python("-c", PRELUDE + script, NUMBA_CACHE_DIR=str(tmp_path)) == "interrupted\n"
    assert not list(tmp_path.iterdir())
