"""Show a table in a notebook without truncating it."""

from functools import partial
from typing import Any

import pandas as pd
import polars as pl

LONGEST_TEXT = 2**31 - 1


def show_in_full(table: Any) -> None:
    """Have a notebook show this one frame with no cell cut short and no row left out.

    Both libraries have only global options for that, and a subclass would spread to other frames.
    """
    table._repr_html_ = partial(_full_html, table)


def _full_html(table: Any) -> Any:
    with (
        pd.option_context("display.max_colwidth", None, "display.max_rows", None),
        pl.Config(fmt_str_lengths=LONGEST_TEXT, tbl_rows=-1),
    ):
        return type(table)._repr_html_(table)
