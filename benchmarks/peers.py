"""Other libraries' k-means: from a frame and a start, to labels and centroids."""

import importlib.util
from functools import partial

import numpy as np
import polars as pl


def matrix_of(df):
    """The benchmarks' Polars frames hold one column of vectors."""
    return (df.to_series() if isinstance(df, pl.DataFrame) else df).to_numpy()


def scikit_learn(algorithm, df, start, iterations):
    from sklearn.cluster import KMeans

    options = {"init": start, "n_init": 1, "max_iter": iterations, "tol": 0}
    return KMeans(len(start), algorithm=algorithm, **options).fit(matrix_of(df)).cluster_centers_


def intelex(df, start, iterations):
    from sklearnex.cluster import KMeans

    model = KMeans(len(start), init=start, n_init=1, max_iter=iterations, tol=0)
    return model.fit(matrix_of(df)).cluster_centers_


def faiss(df, start, iterations):
    import faiss

    values = np.ascontiguousarray(matrix_of(df), np.float32)
    model = faiss.Kmeans(*start.shape[::-1], niter=iterations, max_points_per_centroid=len(values))
    model.train(values, init_centroids=start.astype(np.float32))
    model.assign(values)
    return model.centroids


def superkmeans(df, start, iterations):
    """It cannot be given a start, so it draws its own."""
    from superkmeans import SuperKMeans

    values = np.ascontiguousarray(matrix_of(df), np.float32)
    everything = {"sampling_fraction": 1.0, "max_points_per_cluster": len(values)}
    model = SuperKMeans(
        *start.shape, hierarchical=False, iters=iterations, early_termination=False, **everything
    )
    centroids = model.train(values)
    model.assign(values, centroids)
    return centroids


def predictors(fitted):
    """Each installed peer's way from rows to labels, under a scikit-learn estimator's centres."""
    centres = fitted.cluster_centers_
    found = {"scikit-learn": fitted.predict}
    if importlib.util.find_spec("sklearnex"):
        from sklearnex.cluster import KMeans

        rows = centres.repeat(2, axis=0)  # with no more rows than clusters it calls scikit-learn
        found["intelex"] = KMeans(len(centres), init=centres, n_init=1).fit(rows).predict
    if importlib.util.find_spec("faiss"):
        import faiss

        index = faiss.IndexFlatL2(centres.shape[1])
        index.add(centres.astype(np.float32))
        found["faiss"] = lambda rows: index.search(np.ascontiguousarray(rows, np.float32), 1)[1]
    return found


def installed(wide):
    peers = {
        "scikit-learn Lloyd": ("sklearn", partial(scikit_learn, "lloyd")),
        "scikit-learn Elkan": ("sklearn", partial(scikit_learn, "elkan")),
        "scikit-learn-intelex": ("sklearnex", intelex),
        "faiss": ("faiss", faiss),
        **({"SuperKMeans": ("superkmeans", superkmeans)} if wide else {}),
    }
    present = {
        name: run for name, (module, run) in peers.items() if importlib.util.find_spec(module)
    }
    for name in peers.keys() - present.keys():
        print(f"  {name}: absent")
    return present
