"""Size limits beside k-means-constrained, and trimming beside the plain fit."""

import importlib.util
import sys
import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np

import kmeans_frames as kf
from benchmarks.measuring import heading, in_turns, memory_status, python, target
from benchmarks.tables import frame_of, mixture, real

WIDTH, K, ITERATIONS, SEEDS = 8, 16, 10, range(5)
RULES = {"plain": {}, "equal sizes": {"sizes": "equal"}, "trim=0.05": {"trim": 0.05}}


def listed(name):
    """Each case of a list of costs, with its table and the options that it asks for."""
    if (cases := real(name)) is None:
        return
    for case in cases.replace({np.nan: None}).itertuples():
        df = real(case.dataset).drop(columns="label", errors="ignore")
        df = (df[case.columns.split()] if case.columns else df).dropna().astype(float)
        if "trim" in cases:
            yield case, df, {"trim": case.trim}
        else:
            yield case, df, {"sizes": (case.min_size, case.max_size and int(case.max_size))}


def peer(df, k, sizes, **options):
    from k_means_constrained import KMeansConstrained

    return KMeansConstrained(k, *sizes, **options).fit(df.to_numpy(copy=True))


def costs():
    for name in ("sized_costs", "trimmed_costs"):
        heading(f"{name}: the worst of seeds 0 to 4, over the listed cost")
        for case, df, rule in listed(name):
            worst = max(kf.fit(df, df.columns, case.k, seed=seed, **rule).cost for seed in SEEDS)
            target(case.dataset, 100 * (worst / case.wcss - 1), at_most=0.1, unit="%")


def default_calls():
    heading("The default call with size limits, warm")
    for case, df, rule in listed("sized_costs"):
        if len(df) > 1000:
            ours = partial(kf.fit, df, df.columns, case.k, **rule)
            theirs = partial(peer, df, case.k, random_state=0, **rule)
            seconds, found = in_turns({"ours": ours, "theirs": theirs}, runs=2)
            print(
                f"  {seconds['ours']:.3f} s against {seconds['theirs']:.2f} s, "
                f"at {found['ours'].cost / found['theirs'].inertia_:.4f} of its cost"
            )
            target(case.dataset, seconds["theirs"] / seconds["ours"], at_least=10)


def same_start(size=100_000):
    heading(f"100k x {WIDTH}, k={K}, equal sizes, {ITERATIONS} iterations from one start")
    df = frame_of(mixture(size, WIDTH, K))
    start = df[:K]
    ours = partial(kf.fit, df, df.columns, init=start, sizes="equal", max_iter=ITERATIONS)
    with warnings.catch_warnings(action="ignore", category=kf.ConvergenceWarning):
        seconds, found = in_turns({"ours": ours})
    # The peer compiles nothing and takes long, so it runs once.
    options = {"init": start.to_numpy(copy=True), "n_init": 1, "max_iter": ITERATIONS, "tol": 0}
    started = time.perf_counter()
    theirs = peer(df, K, (size // K, size // K), **options)
    their_seconds = time.perf_counter() - started
    print(
        f"  {seconds['ours']:.2f} s for {found['ours'].iterations} iterations against "
        f"{their_seconds:.1f} s for {theirs.n_iter_}, "
        f"at {found['ours'].cost / theirs.inertia_:.4f} of its cost"
    )
    target("faster than k-means-constrained", their_seconds / seconds["ours"], at_least=50)


def print_peak_bytes(rule):
    df = frame_of(mixture(1_000_000, WIDTH, K))
    kf.fit(df[:50_000], df.columns, K, distances="nearest", **RULES[rule])  # loads the kernels
    Path("/proc/self/clear_refs").write_text("5")  # forget the peak so far
    before = memory_status("VmRSS")
    kf.fit(df, df.columns, K, distances="nearest", **RULES[rule])
    print(memory_status("VmHWM") - before)


def million_rows():
    heading(f"1M x {WIDTH}, k={K}, the default call to a fixed point")
    df = frame_of(mixture(1_000_000, WIDTH, K))
    fit = partial(kf.fit, df, df.columns, K, distances="nearest")
    seconds, found = in_turns({name: partial(fit, **rule) for name, rule in RULES.items()}, runs=3)
    for name, result in found.items():
        print(f"  {name}: {seconds[name]:.2f} s, {result.iterations} iterations on all rows")
    target("equal sizes, time", seconds["equal sizes"] / seconds["plain"], at_most=10)
    target("trim=0.05, time", seconds["trim=0.05"] / seconds["plain"], at_most=3)
    if sys.platform == "linux":
        code = "from benchmarks.constraints import *; print_peak_bytes({!r})"
        plain, sized = (int(python(code.format(rule))) for rule in ("plain", "equal sizes"))
        print(f"  peak beyond the input: plain {plain / 1e6:.0f} MB, sized {sized / 1e6:.0f} MB")
        target("equal sizes, memory", sized / plain, at_most=2)


def california():
    heading("California in twelve territories of equal population")
    if (df := real("california_housing")) is None:
        return
    options = {"metric": "haversine", "weights": "population", "sizes": "equal"}
    fits = [kf.fit(df, ["latitude", "longitude"], 12, seed=seed, **options) for seed in SEEDS]
    sizes = np.array([fit.summary()["Size"] for fit in fits])
    agreed = [(kf.predict(df, fit.model)["Cluster"] == fit.frame["Cluster"]).mean() for fit in fits]
    farthest = np.abs(sizes / sizes.mean() - 1).max()
    target("farthest from the mean, seeds 0 to 4", 100 * farthest, at_most=1.5, unit="%")
    target("labels that predict returns", 100 * min(agreed), at_least=99.5, unit="%")


def main():
    costs()
    if importlib.util.find_spec("k_means_constrained"):
        default_calls()
        same_start()
    else:
        print("\nskipped the comparisons: k-means-constrained is absent")
    million_rows()
    california()
