"""Segment loans by income and amount, in pandas and in Polars: python examples/loans.py [CSV]"""

import sys
from pathlib import Path

import pandas as pd
import polars as pl

import kmeans_frames as kf

path = sys.argv[1] if sys.argv[1:] else Path(__file__).parents[1] / "data/synthetic_loans.csv"
columns = ["ApplicantIncome", "LoanAmount"]

try:
    result = pd.read_csv(path).kmeans.fit(columns, k=3)
    frame, centroids = pl.read_csv(path, infer_schema_length=None).kmeans.fit(columns, k=3)
except kf.KMeansError as error:
    sys.exit(str(error))

print(result, end="\n\n")
print(result.frame.groupby("Cluster")[columns].mean(), end="\n\n")
by_cluster = frame.drop_nulls("Cluster").group_by("Cluster")  # blank rows have no cluster
with pl.Config(ascii_tables=True):
    print(by_cluster.agg(pl.len(), pl.col(columns).mean()).sort("Cluster"))
