"""Writes a CSV of made-up card payments, and whether each was fraud. The same rows every time."""

import argparse
import csv
import math
import random
from pathlib import Path

SHOPS = {"groceries": -1.5, "fuel": -0.5, "clothes": 0.0, "travel": 0.3, "electronics": 1.0, "gift cards": 1.8}


def payment(number: int, draw: random.Random) -> dict[str, object]:
    (shop,) = draw.choices(list(SHOPS), [35, 20, 20, 10, 10, 5])
    amount, hour = round(draw.lognormvariate(4.2, 1.1), 2), int(draw.triangular(0, 24, 16))
    account_days, payments_today = int(draw.expovariate(1 / 500)), 1 + int(draw.expovariate(1 / 1.2))
    abroad = draw.random() < 0.08
    log_odds = -6.2 + SHOPS[shop] + 0.7 * math.log(amount / 70) + 1.5 * abroad + 0.6 * min(payments_today, 8)
    log_odds += 3 * math.exp(-account_days / 30) + 0.4 * (hour < 5)
    return {
        "payment": f"P{number:05}",
        "amount": amount,
        "shop": shop,
        "hour": hour,
        "abroad": "true" if abroad else "false",
        "account_days": account_days,
        "payments_today": payments_today,
        "fraud": "yes" if draw.random() < 1 / (1 + math.exp(-log_odds)) else "no",
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path, help="the file to write")
    path, draw = parser.parse_args().path, random.Random(0)
    rows = [payment(number, draw) for number in range(1, 20_001)]
    with path.open("w", encoding="utf-8", newline="") as stream:
        writer = csv.DictWriter(stream, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
