"""Small seeded tables for the learners' tests."""

from pathlib import Path

import numpy as np
import pandas as pd

from rulec.data.table import Column, Table
from rulec.learning.binning import bin_table
from rulec.learning.sample import Sample

ROOT = Path(__file__).parents[1]


def sample_of(columns, labels, weights=None):
    labels = np.asarray(labels, np.int32)
    weights = np.ones(len(labels)) if weights is None else np.asarray(weights, float)
    return Sample(bin_table(Table(columns, len(labels))), labels, weights, np.eye(labels.max() + 1))


def numbers(values):
    return Column("number", np.asarray(values, float))


def texts(codes):
    codes = np.asarray(codes, np.int32)
    return Column("text", codes, tuple(f"v{code:03}" for code in range(codes.max() + 1)))


def mixed_table(seed, rows=300, classes=3):
    """Two number and two text columns, one of each with gaps, and noisy labels that depend on them."""
    rng = np.random.default_rng(seed)
    a, b, c, d = (rng.integers(size, size=rows) for size in (30, 8, 5, 4))
    labels = np.where(
        rng.random(rows) < 0.2, rng.integers(classes, size=rows), ((a > 12) + (c % 2) * (b > 2)) % classes
    )
    gaps = rng.random((2, rows)) < 0.1
    columns = {"a": numbers(np.where(gaps[0], np.nan, a)), "b": numbers(b), "c": texts(np.where(gaps[1], -1, c))}
    return columns | {"d": texts(d)}, labels


def passes(tests, codes):
    """The rows that pass every test, found one at a time."""
    return np.array([all(passing >> int(row[feature]) & 1 for feature, passing in tests) for row in codes.T])


def loans(rows, seed, noise=0.0):
    """A dict of columns whose label follows two crisp rules."""
    rng = np.random.default_rng(seed)
    age, debt = rng.integers(18, 80, rows), rng.random(rows).round(2)
    job = rng.choice(["clerk", "cook", "nurse", "pilot", "smith"], rows)
    bad = ((age < 30) & (debt > 0.5)) | (np.isin(job, ["cook", "smith"]) & (debt > 0.8))
    bad ^= rng.random(rows) < noise
    return {
        "age": age,
        "debt": debt,
        "job": job,
        "shoe": rng.integers(35, 47, rows),
        "loan": np.where(bad, "bad", "good"),
    }


def applicants(rows=4000, seed=0, with_risk=False):
    """The log odds of `bad` are a sum. Age is risky at both ends, and -9 months means never in arrears."""
    rng = np.random.default_rng(seed)
    age, income, housing = rng.integers(18, 80, rows), rng.uniform(10, 90, rows).round(1), rng.integers(0, 3, rows)
    months, unknown = np.where(rng.random(rows) < 0.4, -9, rng.integers(0, 60, rows)), rng.random(rows) < 0.1
    log_odds = -2.9 + 0.9 * ((age < 28) | (age > 70)) + np.where(unknown, 2.0, 1.0 * (income < 30))
    risk = 1 / (1 + np.exp(-log_odds - 0.8 * (housing == 0) - np.where(months < 0, -0.7, 1.2 * (months < 12))))
    frame = pd.DataFrame(
        {
            "age": age,
            "income": np.where(unknown, np.nan, income),
            "housing": np.array(["rent", "own", "family"])[housing],
            "months_since_arrears": months,
            "noise": rng.normal(size=rows).round(2),
            "bad": np.where(rng.random(rows) < risk, "yes", "no"),
        }
    )
    return (frame, risk) if with_risk else frame
