"""A made-up table of loans, whole and spoilt."""

import numpy as np
import pandas as pd

NUMBERS = ["age", "income", "amount", "price", "months"]
CATEGORIES = ["home", "job", "region"]


def loans(n_rows, seed=0):
    random = np.random.default_rng(seed)
    amount = random.lognormal(7, 0.4, n_rows).round()
    table = pd.DataFrame(
        {
            "age": random.integers(18, 70, n_rows).astype(float),
            "home": random.choice(["owner", "rent", "parents"], n_rows),
            "income": random.lognormal(5, 0.5, n_rows).round(),
            "amount": amount,
            "job": random.choice(["fixed", "freelance"], n_rows),
            "price": amount * random.uniform(1, 2, n_rows).round(2),
            "months": random.choice([12.0, 24.0, 60.0], n_rows),
            "region": random.choice(list("NESW"), n_rows),
        }
    )
    burden = np.log(table.amount / table.income) + random.normal(0, 0.3, n_rows)
    return table, (burden > 2.3).to_numpy()


def spoilt_loans(n_rows=120):
    """Each row has one kind of flaw, in any number of its cells."""
    random, table = np.random.default_rng(0), loans(n_rows, seed=3)[0]
    is_hit = random.random(table.shape) < random.random((n_rows, 1)) * 1.2
    for row, cells in enumerate(is_hit):
        hit = table.columns[cells]
        if row % 3 == 0:
            table.loc[row, hit] = np.nan
        elif row % 3 == 1:
            table.loc[row, hit.intersection(CATEGORIES)] = "new"
        else:
            table.loc[row, hit.intersection(NUMBERS)] *= random.choice([-5, 2, 4, 100])
    return table
