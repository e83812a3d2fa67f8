"""Write a made-up payment log: `events.jsonl`, and `labels.jsonl` with the verdicts that came hours later.

Usage: python fraud_log.py FOLDER [EVENTS] [SEED]
"""

import json
import random
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

FRAUD_RATE = 0.01
BROKEN_RATE = 0.0002
START = datetime(2026, 3, 1, tzinfo=UTC)
COUNTRIES = ["PT", "ES", "FR", "DE", "NA", "BR", "US"]
SHOPS = ["grocery", "fuel", "restaurant", "travel", "electronics", "gift cards"]


def payment(rng, number, time, is_fraud):
    def pick(values, honest, fraudulent):
        return rng.choices(values, fraudulent if is_fraud else honest)[0]

    home = rng.choice(COUNTRIES)
    amount = round(rng.lognormvariate(4.8 if is_fraud else 3.2, 1.1), 2)
    risks = {"new-device": (0.05, 0.6), "night": (0.1, 0.35), "vpn": (0.03, 0.3)}
    return {
        "id": f"pay-{number:07}",
        "time": time.isoformat(timespec="seconds"),
        # As in real logs, one producer quotes its numbers and another writes N/A.
        "amount": rng.choices([amount, f"{amount:.2f}", "N/A"], [90, 9, 1])[0],
        "card": {
            "country": home,
            "zip": f"{rng.randrange(40) * 531:05}",
            "age_days": int(rng.expovariate(1 / (90 if is_fraud else 700))),
        },
        "shop": {
            "kind": pick(SHOPS, [40, 20, 25, 6, 8, 1], [5, 5, 5, 20, 35, 30]),
            "country": pick([home, rng.choice(COUNTRIES)], [92, 8], [40, 60]),
            "online": pick([True, False], [30, 70], [90, 10]),
        },
        "flags": [flag for flag, rates in risks.items() if rng.random() < rates[is_fraud]],
        "session": f"{rng.getrandbits(64):016x}",
    }


def write_log(folder, events=200_000, seed=1):
    rng, time, verdicts = random.Random(seed), START, []
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "events.jsonl").open("w") as file:
        for number in range(events):
            time += timedelta(seconds=rng.expovariate(1 / 10))
            is_fraud = rng.random() < FRAUD_RATE
            event = payment(rng, number, time, is_fraud)
            line = json.dumps(event)
            file.write((line[: len(line) // 2] if rng.random() < BROKEN_RATE else line) + "\n")
            verdicts.append((time + timedelta(hours=rng.uniform(1, 12)), event["id"], is_fraud))
    with (folder / "labels.jsonl").open("w") as file:
        for time, event_id, is_fraud in sorted(verdicts):
            label = {"id": event_id, "time": time.isoformat(timespec="seconds"), "fraud": is_fraud}
            file.write(json.dumps(label) + "\n")


if __name__ == "__main__":
    write_log(Path(sys.argv[1]), *map(int, sys.argv[2:]))
