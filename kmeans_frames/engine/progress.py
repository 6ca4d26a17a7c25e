"""A progress bar that any layer can advance without being handed one."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

QUIET_SECONDS = 2.0

_bar: ContextVar[Any] = ContextVar("bar", default=None)


@contextmanager
def progress_bar(wanted: bool | None) -> Iterator[None]:
    """Show a bar at once (True), never (False), or on a long call at a terminal (None)."""
    if not (_is_interactive() if wanted is None else wanted):
        yield
        return
    from tqdm import tqdm

    delay = 0 if wanted else QUIET_SECONDS
    with tqdm(desc="k-means", unit=" steps", delay=delay, miniters=0, leave=False) as bar:
        token = _bar.set(bar)
        try:
            yield
        finally:
            _bar.reset(token)


def expect(total: int, unit: str) -> None:
    """Count finished `unit`s out of `total`, in place of the engine's open-ended steps."""
    if (bar := _bar.get()) is not None:
        bar.n = bar.last_print_n = 0
        bar.total, bar.unit = total, f" {unit}"


def finish_one() -> None:
    """Count one of the units named to `expect`."""
    if (bar := _bar.get()) is not None:
        bar.update()


def say(message: str) -> None:
    """Print a line, if this is a terminal or a notebook."""
    if _is_interactive():
        print(message, file=sys.stderr)


def _is_interactive() -> bool:
    # That ipykernel is imported would say nothing, as PySpark imports it wherever it is installed.
    in_notebook = type(sys.stderr).__module__.startswith("ipykernel")
    return in_notebook or (sys.stderr is not None and sys.stderr.isatty())


def step() -> None:
    """Count a pass of the engine, or only refresh the clock while larger units are counted."""
    if (bar := _bar.get()) is not None:
        bar.update(1 if bar.total is None else 0)
