"""`df.kmeans`: the verbs as methods."""

import functools
from collections.abc import Callable
from typing import Any

from kmeans_frames import api, studies


def _method(verb: Callable[..., Any]) -> Callable[..., Any]:
    """Return the verb as a method of the accessor, with the same signature and docstring."""

    @functools.wraps(verb)
    def method(self: "KMeansAccessor", /, *arguments: Any, **options: Any) -> Any:
        return verb(self._frame, *arguments, **options)

    return method


class KMeansAccessor:
    """k-means on this frame: `fit`, `predict`, `evaluate`, `choose_k` and `compare_inits`."""

    def __init__(self, frame: Any) -> None:
        self._frame = frame

    fit = _method(api.fit)
    predict = _method(api.predict)
    evaluate = _method(api.evaluate)
    choose_k = _method(studies.choose_k)
    compare_inits = _method(studies.compare_inits)
