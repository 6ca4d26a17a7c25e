"""The loans' elbow curve and clusters, saved as loans.png: python examples/elbow.py [CSV]"""

import sys
from pathlib import Path

import pandas as pd
from matplotlib import pyplot

import kmeans_frames as kf

path = sys.argv[1] if sys.argv[1:] else Path(__file__).parents[1] / "data/synthetic_loans.csv"
loans, columns = pd.read_csv(path), ["ApplicantIncome", "LoanAmount"]

choice = kf.choose_k(loans, columns)
print(choice)

figure, (left, right) = pyplot.subplots(1, 2, figsize=(12, 4.5), layout="constrained")
choice.plot(ax=left)
# The loans have no natural clusters, so "auto" takes the elbow, which cuts them into income bands.
kf.fit(loans, columns, k="auto").plot(ax=right)
figure.savefig("loans.png")
