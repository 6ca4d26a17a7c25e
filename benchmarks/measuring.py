"""Timing in turns, and printing what was measured."""

import importlib.metadata
import platform
import statistics
import subprocess
import sys
import time
from pathlib import Path

from kmeans_frames.engine.threads import thread_count

RUNS = 5
# Peers' threads spin for a moment after a call, and would slow whoever came next.
REST_SECONDS = 0.25
PACKAGES = """numpy pandas polars pandera numba scikit-learn scikit-learn-intelex faiss-cpu
superkmeans bkmeans k-means-constrained"""


def describe_machine():
    def version(name):
        try:
            return f"{name} {importlib.metadata.version(name)}"
        except importlib.metadata.PackageNotFoundError:
            return f"{name} absent"

    print(f"{platform.machine()}, {thread_count()} threads, Python {platform.python_version()}")
    print(", ".join(map(version, PACKAGES.split())))


def in_turns(calls, runs=RUNS):
    """Each call's median seconds and last outcome. They take turns, after a round to warm up."""
    seconds, outcomes = {name: [] for name in calls}, {}
    for _ in range(runs + 1):
        for name, call in calls.items():
            outcomes.pop(name, None)
            taken, outcomes[name] = timed(call)
            seconds[name].append(taken)
    return {name: statistics.median(each[1:]) for name, each in seconds.items()}, outcomes


def timed(call):
    """One call's seconds and outcome."""
    started = time.perf_counter()
    outcome = call()
    seconds = time.perf_counter() - started
    time.sleep(min(REST_SECONDS, 2 * seconds))
    return seconds, outcome


def python(code, *arguments, env=None):
    """What a new process prints."""
    command = [sys.executable, "-c", code, *map(str, arguments)]
    return subprocess.run(command, env=env, check=True, stdout=subprocess.PIPE, text=True).stdout


def memory_status(field):
    """A size in bytes from Linux's account of this process."""
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) * 1024 for line in lines if line.startswith(field))


def heading(text):
    print(f"\n## {text}", flush=True)


def target(what, value, *, at_least=None, at_most=None, unit="x"):
    met = value >= at_least if at_most is None else value <= at_most
    wanted = f"at least {at_least}" if at_most is None else f"at most {at_most}"
    print(f"{'met   ' if met else 'MISSED'} {what}: {value:.3g}{unit} ({wanted}{unit})", flush=True)
