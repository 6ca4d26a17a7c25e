"""The monthly round: build segments, report, save, score in SQL, evaluate, and refit."""

import sqlite3
from pathlib import Path

import pandas as pd

import kmeans_frames as kf

loans = pd.read_csv(Path(__file__).parents[1] / "data/synthetic_loans.csv")
this_month, next_month = loans[:400], loans[400:]

# The first month: fit, name, report and save.
columns = ["ApplicantIncome", "CoapplicantIncome", "LoanAmount"]
result = this_month.kmeans.fit(columns, k=4, scale="log", trim=0.02)
result = result.named({1: "Sole, small", 2: "Joint, small", 3: "Sole, large", 4: "Joint, large"})
result.report("segments.html", title="Loan segments", columns=["Property_Area"])
result.model.save("segments.json")
print(result, end="\n\n")

# The month after: score the new rows where they are, and see whether the segments still suit them.
model, warehouse = kf.load("segments.json"), sqlite3.connect(":memory:")
next_month.to_sql("loans", warehouse)
scored = pd.read_sql(model.to_sql("loans", dialect="sqlite"), warehouse)
print(scored.groupby("ClusterName").size(), end="\n\n")

evaluation = next_month.kmeans.evaluate(model)
evaluation.report("next_month.html", title="Loan segments, a month on")
print(evaluation, evaluation.drift.round(2).to_string(), sep="\n\n", end="\n\n")

# A refit keeps the numbers and names, so a crosstab shows who it would move.
refit = next_month.kmeans.fit(init=model)
before, after = (
    each.frame["ClusterName"].astype(object).fillna("Outlier") for each in (evaluation, refit)
)
print(pd.crosstab(before, after, rownames=["Saved model"], colnames=["Refit"]))
