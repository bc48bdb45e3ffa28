"""Compares mapwasm with its peers or with another build. Each function returns table cells."""

import statistics
import sys

from bench.case import Case
from bench.timing import OUTPUT_PATH, time_once, time_repeatedly

PEER_COLUMNS = ["mapwasm", "Peak RSS", "Peers, and how many times faster mapwasm is"]
BASELINE_COLUMNS = ["mapwasm", "Baseline", "Median of mapwasm / baseline", "Range"]


def check_output(case: Case, expected: object, name: str) -> None:
    if case.fingerprint(OUTPUT_PATH) != expected:
        sys.exit(f"the outputs of mapwasm and {name} differ; the latter is in {OUTPUT_PATH}")


def compare_with_peers(case: Case, run_count: int, skipped_peers: list[str]) -> list[str]:
    timing = time_repeatedly(case, case.mapwasm, run_count)
    expected = case.fingerprint(OUTPUT_PATH)
    ratios = []
    for name, contender in (case.peers | case.variants).items():
        if name.lower() in skipped_peers:
            continue
        seconds = time_repeatedly(case, contender, run_count).seconds
        if name in case.peers:
            check_output(case, expected, name)
        ratio = seconds / timing.seconds
        ratios.append(f"{name} {seconds:.3g} s, **{ratio:.{2 if ratio < 2 else 1}f}x**")
    return [f"{timing.seconds:.3g} s", f"{timing.peak_mib:.0f} MiB", "; ".join(ratios)]


def compare_with_baseline(current: Case, baseline: Case, pair_count: int) -> list[str]:
    """Runs the builds in adjacent pairs, so that a drift of the machine's speed cancels out."""
    # The warm-up runs fill the compilation cache, and produce the outputs that are compared.
    time_once(current, current.mapwasm)
    expected = current.fingerprint(OUTPUT_PATH)
    time_once(baseline, baseline.mapwasm)
    check_output(baseline, expected, "the baseline")

    current_seconds: list[float] = []
    baseline_seconds: list[float] = []
    order = [(current, current_seconds), (baseline, baseline_seconds)]
    for _ in range(pair_count):
        for case, seconds in order:
            seconds.append(time_once(case, case.mapwasm).seconds)
        # Neither build always runs first.
        order.reverse()
    ratios = [new / old for new, old in zip(current_seconds, baseline_seconds, strict=True)]
    return [
        f"{statistics.median(current_seconds):.3g} s",
        f"{statistics.median(baseline_seconds):.3g} s",
        f"**{statistics.median(ratios):.3f}**",
        f"{min(ratios):.2f} to {max(ratios):.2f}",
    ]
