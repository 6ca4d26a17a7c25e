"""Write synthetic_loans.csv: made-up loan applications, the same on every run."""

from pathlib import Path

import numpy as np
import pandas as pd


def synthetic_loans(rows=600, seed=0):
    random = np.random.default_rng(seed)

    def choose(shares):
        return random.choice(list(shares), rows, p=list(shares.values()))

    graduate = random.random(rows) < 0.75
    income = np.exp(random.normal(8.0 + 0.2 * graduate, 0.38))
    partner_income = np.exp(random.normal(7.6, 0.45, rows)) * (random.random(rows) < 0.55)
    amount = 0.9 * (income + partner_income) ** 0.56 * np.exp(random.normal(0, 0.2, rows))
    has_history = random.random(rows) < 0.85
    return pd.DataFrame(
        {
            "Loan_ID": [f"SYN{number:04}" for number in range(1, rows + 1)],
            "Gender": choose({"Male": 0.5, "Female": 0.5}),
            "Married": choose({"Yes": 0.6, "No": 0.4}),
            "Dependents": choose({"0": 0.6, "1": 0.15, "2": 0.15, "3+": 0.1}),
            "Education": np.where(graduate, "Graduate", "Not Graduate"),
            "Self_Employed": choose({"No": 0.9, "Yes": 0.1}),
            "ApplicantIncome": income.round().astype(int),
            "CoapplicantIncome": partner_income.round().astype(int),
            "LoanAmount": amount.round().astype(int),
            "Loan_Amount_Term": pd.array(choose({360: 0.83, 180: 0.14, None: 0.03}), "Int64"),
            "Credit_History": has_history.astype(int),
            "Property_Area": choose({"Urban": 0.33, "Semiurban": 0.39, "Rural": 0.28}),
            "Loan_Status": np.where(random.random(rows) < 0.1 + 0.7 * has_history, "Y", "N"),
        }
    )


if __name__ == "__main__":
    synthetic_loans().to_csv(Path(__file__).with_name("synthetic_loans.csv"), index=False)
