"""Topics in short texts, from their TF-IDF, which stays sparse. It needs scikit-learn."""

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer

import kmeans_frames as kf

# Made-up support tickets: a few words on one subject, among words that any ticket might have.
SUBJECTS = [
    "refund invoice charged card payment receipt twice billing overdue discount",
    "parcel courier late tracking delivered address damaged box depot missing",
    "password login locked reset email code username verify browser expired",
]
ANY = "please help today order account still again thanks urgent problem week need customer"
random = np.random.default_rng(0)
tickets = pd.Series(
    " ".join(random.permutation([*random.choice(words.split(), 3), *random.choice(ANY.split(), 4)]))
    for words in random.choice(SUBJECTS, 600, p=[0.5, 0.3, 0.2])
)

vectorizer = TfidfVectorizer().fit(tickets)


def terms_of(texts):
    """Return a frame with a sparse column for each term."""
    names = vectorizer.get_feature_names_out()
    # pandas 3.0 takes what the matrix leaves out for NaN.
    return pd.DataFrame.sparse.from_spmatrix(vectorizer.transform(texts), columns=names).fillna(0)


result = kf.fit(terms_of(tickets), k=3, metric="cosine")
print(result)
print(result.profile().groupby("Cluster").head(2).round(2))
print(tickets[result.examples(1).index].to_string())

new_tickets = ["my card was charged twice", "the parcel is late again"]
print(kf.predict(terms_of(new_tickets), result.model)[["Cluster", "Distance"]].round(2))
