"""Run the benchmarks one after another: the usual ones, or those named."""

import subprocess
import sys

ALL = (
    "replay",
    "inputs",
    "library",
    "monitoring",
    "kafka_throughput",
    "kafka_latency",
    "kafka_scaling",
    "accuracy",
)

for name in sys.argv[1:] or ALL:
    print(f"\n## {name}", flush=True)
    subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=True)
