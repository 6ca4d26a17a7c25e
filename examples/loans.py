"""Segment loans by income and amount, in pandas and in Polars: python examples/loans.py [CSV]"""

import csv
import sys
from pathlib import Path

import pandas as pd
import polars as pl

import kmeans_frames as kf

path = sys.argv[1] if sys.argv[1:] else Path(__file__).parents[1] / "data/synthetic_loans.csv"

try:
    loans = pd.read_csv(path, sep=None, engine="python", encoding="utf-8-sig")  # any separator
    result = loans.kmeans.fit(["ApplicantIncome", "LoanAmount"], k=3)
except (kf.KMeansError, OSError, csv.Error) as error:
    sys.exit(str(error))
columns = result.model.columns  # as the file spells them

print(result, end="\n\n")
print(result.frame.groupby("Cluster")[columns].mean(), end="\n\n")

frame, centroids = pl.from_pandas(loans[columns]).kmeans.fit(columns, k=3)
by_cluster = frame.drop_nulls("Cluster").group_by("Cluster")  # blank rows have no cluster
with pl.Config(ascii_tables=True):
    print(by_cluster.agg(pl.len(), pl.col(columns).mean()).sort("Cluster"))
