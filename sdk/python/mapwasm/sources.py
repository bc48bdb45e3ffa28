"""The input sources that start a job. `kind` is what a mapper gets: str, bytes or Record."""

from collections.abc import Sequence
from typing import NamedTuple

from .flow import Flow, Source


class Record(NamedTuple):
    """A record with its position in the input."""

    data: bytes
    path: str
    # Where it starts in its file, in bytes.
    offset: int
    label: str

    @property
    def text(self) -> str:
        return self.data.decode()


def lines[R: (str, bytes, Record)](kind: type[R], labels: Sequence[str] = ("",)) -> Flow[R]:
    """With labels there are several inputs, given as LABEL=PATH and read in this order."""
    return Flow(Source("lines", None, kind, labels), [])


def fixed_length[R: (str, bytes, Record)](kind: type[R], length: int) -> Flow[R]:
    return Flow(Source("fixed-length", length, kind), [])


def whole_files[R: (str, bytes, Record)](kind: type[R]) -> Flow[R]:
    return Flow(Source("whole-file", None, kind), [])


def key_values[R: (str, bytes, Record)](kind: type[R]) -> Flow[tuple[R, R]]:
    """Lines split at their first tab, or the pairs of SequenceFiles."""
    return Flow(Source("key-value", None, kind, field_count=2), [])


def columns[R: (str, bytes, Record)](kind: type[R], names: Sequence[str]) -> Flow[tuple[R, ...]]:
    """Some columns of CSV, TSV or Parquet files."""
    return Flow(Source("columns", list(names), kind, field_count=len(names)), [])


def rows(count: int, per_task: int) -> Flow[int]:
    """No input: the numbers from 0 up to `count`."""
    return Flow(Source("rows", (count, per_task), int), [])
