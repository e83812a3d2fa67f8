"""Small seeded streams, and the files that hold them."""

import csv
import random


def make_events(count, seed=0):
    rng = random.Random(seed)
    events = []
    for _ in range(count):
        label = rng.choices(["good", "fraud", "review"], [6, 3, 1])[0]
        events.append(
            {
                "amount": None
                if rng.random() < 0.05
                else round(rng.gauss(1500 if label == "fraud" else 900, 500), 2),
                "items": rng.randrange(1, 4 if label == "good" else 7),
                "city": rng.choice(
                    ["Köln", "Porto"] if label == "good" else ["Köln", "New York, NY", "São Paulo"]
                ),
                "zip": rng.choice(["00531", "04103"]),
                "member": rng.random() < (0.7 if label == "good" else 0.2),
                "class": label,
            }
        )
    return events


def write_table(path, events, encoding="utf-8", **dialect):
    with path.open("w", newline="", encoding=encoding) as file:
        writer = csv.DictWriter(file, events[0], **{"lineterminator": "\n", **dialect})
        writer.writeheader()
        writer.writerows(events)
    return path
