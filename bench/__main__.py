"""Runs the cases and prints a Markdown table."""

import argparse
from pathlib import Path

from bench.cases import CASES
from bench.commands import CURRENT_BUILD, WORK_DIRECTORY, Build
from bench.comparisons import (
    BASELINE_COLUMNS,
    PEER_COLUMNS,
    compare_with_baseline,
    compare_with_peers,
)
from bench.data import Data
from bench.timing import remove_output


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/bench")
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument(
        "--runs", type=int, help="the median of this many is shown: 3, or 6 pairs with --baseline"
    )
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies the inputs' sizes")
    parser.add_argument("--seed", type=int, default=1, help="varies the inputs")
    parser.add_argument("--skip", action="append", default=[], metavar="PEER", type=str.lower)
    parser.add_argument(
        "--baseline",
        type=lambda directory: Build(Path(directory).absolute()),
        metavar="DIR",
        help="compare with the checkout DIR (absolute, or relative to this one), not with peers",
    )
    options = parser.parse_args()
    if unknown := set(options.cases) - set(CASES):
        parser.error(f"no such case: {', '.join(unknown)}; there are {', '.join(CASES)}")
    if options.baseline and not options.baseline.binary.exists():
        parser.error(f"{options.baseline.binary} is missing; run scripts/build in that checkout")
    return options


def measure_case(name: str, data: Data, options: argparse.Namespace) -> list[str]:
    case = CASES[name](data, CURRENT_BUILD)
    if options.baseline:
        return compare_with_baseline(case, CASES[name](data, options.baseline), options.runs or 6)
    return compare_with_peers(case, options.runs or 3, options.skip)


def print_row(cells: list[str]) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def main() -> None:
    options = parse_options()
    data = Data(WORK_DIRECTORY / "data", options.seed, options.scale)
    columns = ["Case", "Input", *(BASELINE_COLUMNS if options.baseline else PEER_COLUMNS)]
    print_row(columns)
    print("|---" * len(columns) + "|", flush=True)
    for name in options.cases or CASES:
        print_row([name, CASES[name].__doc__ or "", *measure_case(name, data, options)])
        remove_output()


main()
