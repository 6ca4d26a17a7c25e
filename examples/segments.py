"""Build segments, save them, score next month's rows, and refit under the same numbers."""

from pathlib import Path

import pandas as pd

import kmeans_frames as kf

loans = pd.read_csv(Path(__file__).parents[1] / "data/synthetic_loans.csv")
this_month, next_month = loans[:400], loans[400:]
columns = ["ApplicantIncome", "CoapplicantIncome", "LoanAmount", "Loan_Amount_Term"]

result = this_month.kmeans.fit(columns, k=4, scale="standard", missing="skip")
print(result, result.summary(), sep="\n")
print(result.profile().groupby("Cluster").head(1)[["Cluster", "Column", "Mean", "OverallMean"]])
result.model.save("segments.json")

model = kf.load("segments.json")
print(next_month.kmeans.predict(model).groupby("Cluster").size())
print(next_month.kmeans.fit(columns, init=model, missing="skip").drift)
