"""Convert between scikit-learn's arrays and the frames that `fit` and `predict` use."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_array

from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.assignment.borders import OUTLIER
from kmeans_frames.engine.passes import cost_matrix
from kmeans_frames.errors import Fault, KMeansError, counted
from kmeans_frames.features.recipe import Name
from kmeans_frames.frames import CentroidFrame, adapt
from kmeans_frames.frames.frame import InMemoryFrame
from kmeans_frames.model.fitted import FittedModel
from kmeans_frames.options.outputs import Outputs
from kmeans_frames.validation.value_faults import checked

# Added columns are read and thrown away, so their names need only be free.
OUTPUTS = Outputs(prefix="kmeans_frames_")
PLAIN_TYPES = {"float64", "float32", "int64", "int32"}


def labels_of(model: FittedModel, labelled: Any) -> Array:
    """Return a labelled frame's clusters, counted from 0, with -1 for a null."""
    frame: Any = adapt(labelled).template
    numbers = frame.numbers(OUTPUTS.cluster)[:][:, 0]
    # An outlier has no cluster either, but only a row that was passed over has no flag.
    marks = frame.numbers(OUTPUTS.outlier)[:][:, 0] if model.recipe.trim else numbers
    check_blank_rows(model, int(np.isnan(marks).sum()))
    positions = np.searchsorted(model.cluster_ids, numbers)  # NaN sorts last
    return np.where(positions < model.k, positions, OUTLIER).astype(np.int32)


def distances_of(model: FittedModel, frame: InMemoryFrame, labelled: Any, dtype: type) -> Array:
    """Return (n, k) distances, from what `predict` made of a frame. A skipped row's are NaN."""
    outputs: Any = adapt(labelled)
    columns = [outputs.numbers(OUTPUTS.distance_to(number))[:].T for number in model.cluster_ids]
    distances: Array = np.concatenate(columns, dtype=dtype).T
    (blank,) = np.nonzero(np.isnan(distances[:, 0]))
    check_blank_rows(model, len(blank))
    if model.recipe.missing == "impute" and len(blank):
        # predict passes over a row with no value at all, but a pipeline's next step cannot.
        distances[blank] = _imputed_distances(model, frame, blank[0])
    return distances


def check_blank_rows(model: FittedModel, count: int) -> None:
    """Raise for rows that are all NaN, as scikit-learn does, where `fit` would pass over them."""
    if count and model.recipe.missing == "raise":
        problem = f"Input X has only NaN in {counted(count, 'row')}."
        raise KMeansError(Fault(problem, 'drop such rows, or fit with missing="skip".'))


def _imputed_distances(model: FittedModel, frame: InMemoryFrame, row: int) -> Array:
    """Return the distances to the centres from a row with no values, once its gaps are filled."""
    (group,) = model.groups
    table = checked(frame, model.reader()).table._replace(rows=np.array([row]), bounds={})
    points = group.encoder.points(table)
    return points.metric.distances(cost_matrix(points, group.borders.centroids.copy()))[:, 0]


def with_weights(frame: InMemoryFrame, sample_weight: Any) -> tuple[InMemoryFrame, Name]:
    """Return the frame with any weights as a column, and that column's name."""
    if sample_weight is None:
        return frame, None
    if np.isscalar(sample_weight):
        sample_weight = np.full(frame.size, sample_weight)
    weights = check_array(sample_weight, ensure_2d=False, dtype=float, input_name="sample_weight")
    if weights.shape != (frame.size,):
        problem = f"sample_weight has shape {weights.shape}, for {counted(frame.size, 'row')}."
        raise KMeansError(Fault(problem, "pass one weight for each row."))
    name = "sample_weight"
    while name in frame.names:
        name += "_"
    return adapt(frame.attach({name: weights}, ())).template, name


def as_matrix(columns: dict[Name, Any]) -> Array:
    """Return the columns side by side: as floats, unless one holds levels or times."""
    are_numbers = all(np.asarray(values).dtype.kind in "fiu" for values in columns.values())
    dtype = float if are_numbers else object
    return np.column_stack([np.array(values, dtype) for values in columns.values()])


def centres_as_frame(centres: Array, names: list[Name]) -> pd.DataFrame:
    """Return an array that was given as `init`, with the names of the rows' columns."""
    is_one_column = centres.ndim == 1 and len(names) == 1
    if centres.shape[1:] != (len(names),) and not is_one_column:
        have = f"the rows have {counted(len(names), 'column')}"
        problem = f"init has shape {centres.shape}, but {have}."
        raise KMeansError(Fault(problem, "pass a row of that width for each cluster."))
    return pd.DataFrame(centres, columns=names).infer_objects()


def precision_of(X: Any) -> type:
    """Return float32 if all of X is that, and otherwise float64."""
    return np.float32 if all("float32" in name for name in _type_names(X)) else np.float64


def holds_plain_numbers(X: Any, fitted: list[Name]) -> bool:
    """Return whether X is a list, or dense numbers with any columns in the fitted order."""
    if isinstance(X, pd.DataFrame) and not all(isinstance(t, np.dtype) for t in set(X.dtypes)):
        return False  # a nullable column would come out as objects
    if isinstance(X, CentroidFrame):
        return list(X.columns) == fitted and len(X) > 0 and _type_names(X) <= PLAIN_TYPES
    return isinstance(X, list) or (isinstance(X, np.ndarray) and X.dtype.kind in "fiu")


def _type_names(X: Any) -> set[str]:
    """Return the names of X's types, which NumPy, pandas and Polars spell alike but for case."""
    dtypes = X.dtypes if isinstance(X, CentroidFrame) else [getattr(X, "dtype", None)]
    return {str(dtype).lower() for dtype in set(dtypes)}


def match_by_name(columns: Iterable[Name], fitted: list[Name]) -> bool:
    """Return whether a frame has the fitted columns. An array's, 0 to d, must also be in order."""
    names = list(columns)
    if fitted == list(range(len(fitted))):
        return names == fitted
    return set(names) == set(fitted)
