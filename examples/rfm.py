"""Recency, frequency and money: transactions to named segments, in one chain of each library."""

import numpy as np
import pandas as pd
import polars as pl

import kmeans_frames  # noqa: F401

# Each of 900 customers has stopped buying, buys now and then, or buys often.
random = np.random.default_rng(0)
habit = np.repeat([0, 1, 2], 300)
customer = np.repeat(np.arange(900), 1 + random.poisson(np.take([2, 4, 25], habit)))
days = np.take([120, 300, 365], habit[customer]) - random.integers(120, size=len(customer))
transactions = {
    "customer": customer,
    "day": np.datetime64("2025-01-01", "ms") + days.astype("timedelta64[D]"),
    "amount": random.lognormal(3.5, 0.5, len(customer)).round(2),
}

scale = {"last_purchase": "standard", "purchases": "log", "spend": "log"}
names = {1: "Lapsed", 2: "Occasional", 3: "Loyal"}  # numbers ascend with the first column

print(
    pd.DataFrame(transactions)
    .groupby("customer")
    .agg(last_purchase=("day", "max"), purchases=("day", "size"), spend=("amount", "sum"))
    .kmeans.fit(list(scale), k=3, scale=scale)
    .named(names),
    end="\n\n",
)
print(
    pl.DataFrame(transactions)
    .group_by("customer")
    .agg(last_purchase=pl.max("day"), purchases=pl.len(), spend=pl.sum("amount"))
    .kmeans.fit(list(scale), k=3, scale=scale)
    .named(names)
)
