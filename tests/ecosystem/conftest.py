import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="session")
def loans():
    """Columns of every kind, some with gaps, and a noisy class that three of them decide."""
    rng, rows = np.random.default_rng(0), 900
    frame = pd.DataFrame(
        {
            "age": rng.integers(18, 70, rows),
            "income": np.where(rng.random(rows) < 0.1, np.nan, rng.normal(40, 10, rows).round(1)),
            "job": rng.choice(["clerk", "nurse", "pilot"], rows),
            "area": pd.Categorical(rng.choice(["north", "south"], rows)),
            "member": rng.random(rows) < 0.5,
        }
    )
    good = ((frame["age"] > 40) & (frame["job"] != "clerk")) | (frame["member"] & (frame["job"] == "pilot"))
    frame.index = rng.permutation(rows)
    return frame, pd.Series(np.where(good ^ (rng.random(rows) < 0.05), "good", "bad"), frame.index, name="risk")
