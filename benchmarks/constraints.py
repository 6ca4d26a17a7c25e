"""Size limits beside k-means-constrained, and trimming beside the plain fit."""

import importlib.util
import sys
import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np

import kmeans_frames as kf
from benchmarks.measuring import heading, in_turns, memory_status, python, target, timed
from benchmarks.tables import frame_of, measurements, mixture, real
from kmeans_frames.engine.assignment.sized import MOST_CLUSTERS

WIDTH, K, ITERATIONS, SEEDS = 8, 16, 10, range(5)
RULES = {"plain": {}, "equal sizes": {"sizes": "equal"}, "trim=0.05": {"trim": 0.05}}
LABELLED = ["ecoli", "penguins", "seeds", "statlog", "thyroid", "wdbc", "wine"]
UNLISTED = ["Mall_Customers", "gr202", "pcb3038", *(f"labelled/{name}" for name in LABELLED)]
# What `rounds` cost when every row was offered every cluster, and no Hartigan moves were made.
ROUNDS_COST = 168.299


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


def has_peer():
    return importlib.util.find_spec("k_means_constrained") is not None


def peer(df, k, sizes, **options):
    from k_means_constrained import KMeansConstrained

    return KMeansConstrained(k, *sizes, **options).fit(df.to_numpy(copy=True))


def costs():
    for name in ("sized_costs", "trimmed_costs"):
        heading(f"{name}: the worst of seeds 0 to 4, over the listed cost")
        for case, df, rule in listed(name):
            worst = max(kf.fit(df, df.columns, case.k, seed=seed, **rule).cost for seed in SEEDS)
            target(case.dataset, 100 * (worst / case.wcss - 1), at_most=0.1, unit="%")


def unlisted():
    """Two problems of sizes and two of trimming on each of ten tables, standardised."""
    for name in UNLISTED:
        if (df := measurements(name)) is not None:
            df = (df - df.mean()) / df.std().replace(0, 1)
            yield name, df, 5, {"sizes": (int(0.8 * len(df) / 5), int(1.2 * len(df) / 5))}
            yield name, df, 10, {"sizes": (len(df) // 10, -(-len(df) // 10))}
            yield name, df, 5, {"trim": 0.1}
            yield name, df, 10, {"trim": 0.05}


def dependability():
    heading("20 more problems of each rule, seeds 0 to 9, over the lowest cost that any run finds")
    excess = {"sizes": [], "trim": []}
    for name, df, k, rule in unlisted():
        found = np.array([kf.fit(df, df.columns, k, seed=seed, **rule).cost for seed in range(10)])
        rivals = [kf.fit(df, df.columns, k, n_init=30, **rule).cost]
        if "sizes" in rule and has_peer():
            rivals.append(peer(df, k, random_state=0, **rule).inertia_)
        over = 100 * (found / min(*found, *rivals) - 1)
        excess[next(iter(rule))].extend(over)
        if over.max() > 0.1:
            print(f"  {name}, k={k}, {rule}: {np.sum(over > 0.1)} over, by up to {over.max():.2f}%")
    for rule, over in excess.items():
        if over:
            share = 100 * np.mean(np.less_equal(over, 0.1))
            target(f"{rule}, runs within 0.1%", share, at_least=95, unit="%")


def small_clusters(k):
    """The fit of ten rows for each of k clusters, and its frame."""
    df = frame_of(mixture(10 * k, 2, K))
    return partial(kf.fit, df, df.columns, k, distances="nearest"), df


def rounds():
    heading("10,000 x 2, k=1,000, equal sizes")
    fit, _ = small_clusters(1000)
    seconds, found = in_turns({"plain": fit, "equal": partial(fit, sizes="equal")}, runs=1)
    print(f"  {seconds['equal']:.1f} s against {seconds['plain']:.2f} s for the plain fit")
    target("time", seconds["equal"] / seconds["plain"], at_most=20)
    target("cost", 100 * (found["equal"].cost / ROUNDS_COST - 1), at_most=0.1, unit="%")


def rounds_beside_peer(k=1000):
    heading(f"{10 * k:,} x 2, k={k:,}, equal sizes, beside one start of k-means-constrained")
    fit, df = small_clusters(k)
    seconds, ours = timed(partial(fit, sizes="equal"))
    their_seconds, theirs = timed(partial(peer, df, k, (10, 10), n_init=1, random_state=0))
    share = ours.cost / theirs.inertia_
    print(f"  {seconds:.1f} s against {their_seconds:.1f} s, at {share:.4f} of its cost")


def most_clusters():
    heading(f"{10 * MOST_CLUSTERS:,} x 2, k={MOST_CLUSTERS:,}, equal sizes")
    seconds, _ = timed(partial(small_clusters(MOST_CLUSTERS)[0], sizes="equal"))
    target("time at the limit of k", seconds / 60, at_most=10, unit=" min")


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
    dependability()
    rounds()
    if has_peer():
        default_calls()
        same_start()
        rounds_beside_peer()
    else:
        print("\nskipped the comparisons: k-means-constrained is absent")
    million_rows()
    california()
    most_clusters()
