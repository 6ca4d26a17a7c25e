"""python -m benchmarks [NAME ...]"""

import argparse
import importlib

import kmeans_frames as kf
from benchmarks.measuring import describe_machine

NAMES = [
    "speed",
    "embeddings",
    "limits",
    "startup",
    "memory",
    "quality",
    "options",
    "places",
    "sparse",
    "constraints",
    "choosing",
    "explaining",
    "streams",
    "groups",
    "spark",
]

if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks")
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(NAMES)}; all by default")
    chosen = parser.parse_args().names or NAMES
    if unknown := set(chosen) - set(NAMES):
        parser.error(f"no benchmark is called {', '.join(unknown)}")
    describe_machine()
    kf.warm_up()
    for name in chosen:
        importlib.import_module(f"benchmarks.{name}").main()
