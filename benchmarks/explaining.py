"""How faithful the rules are, and what explaining a fit costs beside making it."""

import numpy as np
from sklearn.tree import DecisionTreeClassifier

import kmeans_frames as kf
from benchmarks.measuring import heading, in_turns, target
from benchmarks.tables import frame_of, mixture, real

# Each table's k and scale.
TABLES = {
    "diamonds": (6, "standard"),
    "letter": (10, None),
    "page_blocks": (5, "log"),
    "labelled/dermatology": (6, "standard"),
}
SEEDS = range(3)
MOST_TIMES_THE_FIT = {"rules": 3, "confidence": 1, "stability": 10}


def agreements(df, k, scale, seed):
    """The share of rows that the rules put in their cluster, and that a tree as large does."""
    result = kf.fit(df, df.columns, k, scale=scale, seed=seed, progress=False)
    rules, clusters = result.rules(), result.frame["Cluster"]
    pairs = zip(rules["Rule"], rules["Cluster"], strict=True)
    hits = sum((result.frame.query(rule)["Cluster"] == cluster).sum() for rule, cluster in pairs)
    tree = DecisionTreeClassifier(max_leaf_nodes=len(rules), random_state=seed).fit(df, clusters)
    return hits / len(df), tree.score(df, clusters)


def faithfulness():
    heading("rules beside scikit-learn's tree with as many leaves")
    found = []
    for name, (k, scale) in TABLES.items():
        if (df := real(name)) is None:
            return
        df = df.drop(columns="label", errors="ignore").select_dtypes("number").dropna()
        found.append(np.mean([agreements(df, k, scale, seed) for seed in SEEDS], axis=0))
        print(f"  {name}, k={k}: rules {found[-1][0]:.1%}, tree {found[-1][1]:.1%}")
    ours, theirs = np.mean(found, axis=0)
    print(f"  mean: rules {ours:.1%}, tree {theirs:.1%}")
    target("rows in the right cluster, over the tree's", ours / theirs, at_least=1)


def speed():
    heading("explaining 1M x 8, k=8")
    df = frame_of(mixture(1_000_000, 8, 8))

    def fit():
        return kf.fit(df, df.columns, 8, progress=False)

    result = fit()
    seconds, _ = in_turns({"fit": fit} | {x: getattr(result, x) for x in MOST_TIMES_THE_FIT})
    print("  " + ", ".join(f"{name} {1000 * taken:,.0f} ms" for name, taken in seconds.items()))
    for name, most in MOST_TIMES_THE_FIT.items():
        target(f"{name}, over the fit's time", seconds[name] / seconds["fit"], at_most=most)


def new_rows():
    heading("new rows under a model, 1M x 8, k=8")
    df = frame_of(mixture(1_000_000, 8, 8))
    model = kf.fit(df, df.columns, 8, progress=False).model
    unchecked = kf.Model.from_centroids(model.centroids)  # it has seen no distances
    calls = {
        "predict": lambda: kf.predict(df, model),
        "unchecked": lambda: kf.predict(df, unchecked),
        "evaluate": lambda: kf.evaluate(df, model, progress=False).drift,
    }
    seconds, _ = in_turns(calls)
    print("  " + ", ".join(f"{name} {1000 * taken:,.0f} ms" for name, taken in seconds.items()))
    target("predict, over one unchecked", seconds["predict"] / seconds["unchecked"], at_most=1.05)
    target("evaluate, over predict", seconds["evaluate"] / seconds["predict"], at_most=2)


def main():
    faithfulness()
    speed()
    new_rows()
