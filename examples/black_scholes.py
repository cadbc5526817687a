"""Writes black-scholes.csv beside this file: the prices of random European options."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import ndtr

ROWS = 20_000
RANGES = {
    "spot": (80, 120),
    "strike": (80, 120),
    "years": (0.1, 2),
    "rate": (0, 0.08),
    "volatility": (0.1, 0.5),
}


def priced(options: pd.DataFrame) -> pd.DataFrame:
    """With the Black-Scholes price of a call and of a put, on a share that pays no dividend."""
    spot, strike, years, rate, volatility = (options[name] for name in RANGES)
    discounted = strike * np.exp(-rate * years)
    spread = volatility * np.sqrt(years)
    d1 = np.log(spot / discounted) / spread + spread / 2
    call = spot * ndtr(d1) - discounted * ndtr(d1 - spread)
    return options.assign(call=call, put=call - spot + discounted)


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    options = pd.DataFrame({name: rng.uniform(*ends, ROWS) for name, ends in RANGES.items()})
    path = Path(__file__).with_name("black-scholes.csv")
    priced(options.round(4)).to_csv(path, index=False, float_format="%.4f")
    print(f"Wrote {ROWS:,} options to {path}")
