"""The monthly round: build segments, name them, report, save, score in SQL, and refit."""

import sqlite3
from pathlib import Path

import pandas as pd

import kmeans_frames as kf

loans = pd.read_csv(Path(__file__).parents[1] / "data/synthetic_loans.csv")
this_month, next_month = loans[:400], loans[400:]

columns = ["ApplicantIncome", "CoapplicantIncome", "LoanAmount"]
result = this_month.kmeans.fit(columns, k="auto", scale="log", trim=0.02)
result = result.named({1: "Joint", 2: "Sole"})
result.report("segments.html")
result.model.save("segments.json")
print(result, end="\n\n")

model, warehouse = kf.load("segments.json"), sqlite3.connect(":memory:")
next_month.to_sql("loans", warehouse)
scored = pd.read_sql(model.to_sql("loans", dialect="sqlite"), warehouse)
print(scored.groupby("ClusterName").size(), end="\n\n")
print(next_month.kmeans.fit(init=model).drift.round(2))
