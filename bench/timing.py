"""Times the process of one contender."""

import os
import shutil
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass

from bench.case import Case
from bench.commands import WORK_DIRECTORY, Contender

OUTPUT_PATH = WORK_DIRECTORY / "out" / "out"
# A contender this slow is timed once: its noise is small compared with the difference.
SLOW_SECONDS = 10


@dataclass(frozen=True)
class Timing:
    seconds: float
    peak_mib: float


def remove_output() -> None:
    shutil.rmtree(OUTPUT_PATH.parent, ignore_errors=True)


def time_once(case: Case, contender: Contender) -> Timing:
    """Leaves the contender's output at OUTPUT_PATH."""
    remove_output()
    OUTPUT_PATH.parent.mkdir(parents=True)
    # Otherwise this run would pay for the writeback of a peer that does not sync.
    os.sync()
    command = ["/usr/bin/time", "--format=%M", *contender(OUTPUT_PATH)]
    start_time = time.perf_counter()
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    seconds = time.perf_counter() - start_time
    if result.returncode != 0:
        sys.exit(f"{command} failed:\n{result.stderr[-4000:]}")
    case.fetch(OUTPUT_PATH)
    return Timing(seconds, int(result.stderr.split()[-1]) / 1024)


def time_repeatedly(case: Case, contender: Contender, run_count: int) -> Timing:
    """The first run is a warm-up. For a slow peer it is the only run, since mapwasm's runs have
    already loaded the input into the page cache."""
    first = time_once(case, contender)
    if first.seconds > SLOW_SECONDS:
        return time_once(case, contender) if contender is case.mapwasm else first
    timings = [time_once(case, contender) for _ in range(run_count)]
    seconds = statistics.median(timing.seconds for timing in timings)
    return Timing(seconds, max(timing.peak_mib for timing in timings))
