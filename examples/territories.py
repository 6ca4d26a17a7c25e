"""Equal sales territories, new depots and a day's delivery rounds, drawn on made-up towns."""

import numpy as np
import pandas as pd

import kmeans_frames as kf

random = np.random.default_rng(0)
cities = np.array([(52.5, 13.4), (53.6, 10.0), (48.1, 11.6), (51.2, 7.0), (50.1, 8.7)])
places = random.normal(cities[random.choice(5, 600, p=[0.2, 0.1, 0.15, 0.4, 0.15])], (0.5, 0.8))
towns = pd.DataFrame(places, columns=["lat", "lon"])
towns["customers"] = random.lognormal(4, 0.7, len(towns)).round()

options = {"metric": "haversine", "weights": "customers"}
plain = kf.fit(towns, ["lat", "lon"], k=8, **options)
equal = kf.fit(towns, ["lat", "lon"], k=8, sizes="equal", **options)
for name, result in {"Nearest centre": plain, "Equal sizes": equal}.items():
    sizes = result.summary()["Size"]
    kilometres = np.average(result.frame["Distance"], weights=towns["customers"])
    print(f"{name}: {sizes.min():,.0f} to {sizes.max():,.0f} customers, {kilometres:.0f} km away")

# The model keeps the territories' borders, so a new town goes to whoever serves its neighbours.
new_towns = pd.DataFrame({"lat": [51.0, 49.0], "lon": [7.2, 12.1]})
print(kf.predict(new_towns, equal.model, distances="nearest"))

# Open two depots beside the three that exist, of which two can serve only so many customers.
depots = pd.DataFrame(
    {
        "ClusterName": ["Berlin", "Essen", "Munich"],
        "lat": [52.5, 51.5, 48.1],
        "lon": [13.4, 7.0, 11.6],
    }
)
limits = {1: (None, 6_000), 2: (None, 12_000)}
print(kf.fit(towns, ["lat", "lon"], k=5, fixed=depots, sizes=limits, **options))

# With every site open to choice, how many would bring each town within 200 km?
table = kf.choose_k(towns, ["lat", "lon"], **options).table
print(f"At k={table.query('MaxDistance <= 200')['k'].min()}, all are within 200 km of a depot.")

# How many vans does a day of 110 stops take, at 25 stops each?
print(kf.fit(towns[:110], ["lat", "lon"], k="auto", sizes=(None, 25), metric="haversine"))
