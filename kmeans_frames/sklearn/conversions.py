"""Convert between scikit-learn's arrays and the frames that `fit` and `predict` use."""

from collections.abc import Iterable
from typing import Any

import numpy as np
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


def labels_of(model: FittedModel, labelled: Any) -> Array:
    """Return a labelled frame's clusters, counted from 0, with -1 for a null."""
    frame: Any = adapt(labelled).template
    numbers = frame.numbers(OUTPUTS.cluster)[:][:, 0]
    # An outlier has no cluster either, but only a row that was passed over has no flag.
    marks = frame.numbers(OUTPUTS.outlier)[:][:, 0] if model.recipe.trim else numbers
    check_blank_rows(model, int(np.isnan(marks).sum()))
    positions = np.searchsorted(model.cluster_ids, numbers)  # NaN sorts last
    return np.where(positions < model.k, positions, OUTLIER).astype(np.int32)


def check_blank_rows(model: FittedModel, count: int) -> None:
    """Raise for rows that are all NaN, as scikit-learn does, where `fit` would pass over them."""
    if count and model.recipe.missing == "raise":
        problem = f"Input X has only NaN in {counted(count, 'row')}."
        raise KMeansError(Fault(problem, 'drop such rows, or fit with missing="skip".'))


def imputed_distances(model: FittedModel, frame: InMemoryFrame, row: int) -> Array:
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


def in_precision_of(X: Any, values: Array) -> Array:
    """Return the values as float32 if they are floats and all of X is float32."""
    is_single = all("float32" in name for name in type_names(X))
    return values.astype(np.float32) if is_single and values.dtype == np.float64 else values


def type_names(X: Any) -> set[str]:
    """Return the names of X's types, which NumPy, pandas and Polars spell alike but for case."""
    dtypes = X.dtypes if isinstance(X, CentroidFrame) else [getattr(X, "dtype", None)]
    return {str(dtype).lower() for dtype in set(dtypes)}


def match_by_name(columns: Iterable[Name], fitted: list[Name]) -> bool:
    """Return whether a frame has the fitted columns. An array's, 0 to d, must also be in order."""
    names = list(columns)
    if fitted == list(range(len(fitted))):
        return names == fitted
    return set(names) == set(fitted)
