"""Counters, named outputs and side files. In a unit test, results accumulate in this module."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path


@dataclass
class Task:
    # The round of a `repeat_while`, from 0.
    round: int = 0
    # The index of the split or partition, for a mapper or reducer with state.
    index: int = 0
    # Each counter's total in the latest finished stage, or round of a stage, that counted it.
    counters: Counter[str] = field(default_factory=Counter)


task = Task()
counted: Counter[str] = Counter()
written: list[tuple[str, object, object]] = []
# In the sandbox, these are replaced with calls to the host.
read_side_file: Callable[[str], bytes] = lambda name: Path(name).read_bytes()
on_write: Callable[[], None] = lambda: None


def count(name: str, amount: int = 1) -> None:
    """Adds to a counter, which the run's summary shows and later stages can read. A total that does
    not fit in a signed 64-bit integer fails the run."""
    counted[name] += amount


def write_to(name: str, key: object, value: object = None) -> None:
    """Writes a pair straight to the file NAME-m-00000 or NAME-r-00000 in the output."""
    written.append((name, key, value))
    on_write()


def side_file(name: str) -> bytes:
    """The contents of the file given as `--file PATH#name`."""
    return read_side_file(name)
