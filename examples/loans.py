"""Segment loans by income and amount, in pandas and in Polars.

Usage: python examples/loans.py [CSV [SEPARATOR]]
"""

import csv
import sys
import warnings
from pathlib import Path

import pandas as pd
import polars as pl

import kmeans_frames as kf

path = sys.argv[1] if sys.argv[1:] else Path(__file__).parents[1] / "data/synthetic_loans.csv"
separator = sys.argv[2] if sys.argv[2:] else None  # pandas can guess a comma, semicolon or tab

# pandas 2 only warns of a row with too many fields, and drops the last of them.
warnings.simplefilter("error", pd.errors.ParserWarning)
try:
    # Without index_col=False, rows that end with a separator would shift every column.
    loans = pd.read_csv(path, sep=separator, engine="python", encoding="utf-8-sig", index_col=False)
    result = kf.fit(loans, ["ApplicantIncome", "LoanAmount"], k=3, missing="skip")
except (ValueError, OSError, csv.Error, pd.errors.ParserWarning) as error:  # and KMeansError
    sys.exit(f"{path}: {error}")
columns = result.model.columns  # as the file spells them

print(result, end="\n\n")
print(result.frame.groupby("Cluster")[columns].mean(), end="\n\n")

frame, centroids = pl.from_pandas(loans[columns]).kmeans.fit(columns, k=3, missing="skip")
by_cluster = frame.drop_nulls("Cluster").group_by("Cluster")  # skipped rows have no cluster
with pl.Config(ascii_tables=True):
    print(by_cluster.agg(pl.len(), pl.col(columns).mean()).sort("Cluster"))
