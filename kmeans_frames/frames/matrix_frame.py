"""The estimator's arrays and sparse matrices, as frames."""

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from kmeans_frames.engine.interrupts import import_module
from kmeans_frames.features.recipe import Name
from kmeans_frames.frames.frame import OutputColumns
from kmeans_frames.frames.pandas_frame import PandasFrame

if TYPE_CHECKING:
    from scipy.sparse import csr_array


class ArrayFrame(PandasFrame):
    """A pandas frame around the estimator's array."""

    def snapshot(self) -> Self:
        return self  # the estimator keeps no result that could read it again


class MatrixFrame(ArrayFrame):
    """A sparse matrix's columns, and after them a pandas frame's, such as weights and labels.

    pandas would be slow on the matrix's many columns.
    """

    def __init__(
        self, matrix: Any, names: Sequence[Name], others: pd.DataFrame | None = None
    ) -> None:
        super().__init__(pd.DataFrame(index=range(matrix.shape[0])) if others is None else others)
        self._matrix = matrix
        self._axes = {name: axis for axis, name in enumerate(names)}
        self.names = [*names, *self.names]

    def shared_matrix(self, names: Sequence[Name]) -> None:
        return None

    def is_mostly_sparse(self, names: Sequence[Name]) -> bool:
        return True

    def sparse_matrix(self, names: Sequence[Name]) -> "csr_array":
        sparse = import_module("scipy.sparse")
        matrix: csr_array = sparse.csr_array(self._matrix, dtype=np.float64, copy=True)
        if list(names) != list(self._axes):
            matrix = matrix[:, np.array([self._axes[name] for name in names])]
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
        return matrix

    def attach(self, outputs: OutputColumns, dropped: Collection[Name]) -> Self:
        return type(self)(self._matrix, list(self._axes), super().attach(outputs, dropped))

    def _column(self, name: Name) -> "pd.Series[Any]":
        if name not in self._axes:
            return super()._column(name)
        return pd.Series(np.ravel(self._matrix[:, [self._axes[name]]].toarray()))
