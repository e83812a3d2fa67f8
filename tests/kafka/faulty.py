"""Runs stream-nb, and goes wrong at a chosen call.

python -m tests.kafka.faulty MODULE:FUNCTION NTH before|after KILL|STOP|SECONDS ARGUMENT...
"""

import itertools
import os
import pkgutil
import signal
import sys
import time

from stream_nb.cli import main


def plant(target, nth, when, fault):
    module, _, path = target.partition(":")
    owner_path, _, name = path.rpartition(".")
    owner = pkgutil.resolve_name(f"{module}:{owner_path}")
    original, calls = getattr(owner, name), itertools.count(1)

    def strike(moment, call):
        if moment == when and call == int(nth):
            time.sleep(float(fault)) if fault[0].isdigit() else os.kill(
                os.getpid(), signal.Signals[f"SIG{fault}"]
            )

    def faulty(*arguments, **options):
        call = next(calls)
        strike("before", call)
        result = original(*arguments, **options)
        strike("after", call)
        return result

    setattr(owner, name, faulty)


if __name__ == "__main__":
    plant(*sys.argv[1:5])
    del sys.argv[1:5]
    main()
