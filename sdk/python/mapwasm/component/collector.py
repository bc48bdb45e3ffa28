"""Buffers a task's pairs, named outputs and counters, and sends them to the host in batches."""

from collections.abc import Callable, Iterable
from itertools import accumulate, chain, groupby, islice
from typing import Any

from wit.imports.mapwasm.job_v0_1 import host

from .. import context
from ..encoding import Codec, create_codec, infer_type_hint
from .plan import describe_pair

Pair = tuple[Any, Any]

BATCH_SIZE = 64 * 1024
NAMED_OUTPUT_BATCH_COUNT = 1000
# The bytes of overhead for each entry of a combiner's table, including its growth by doubling.
ENTRY_OVERHEAD = 250
MISSING = object()


class OutputCollector:
    def __init__(
        self, key: Codec, value: Codec, get_partition: Callable[[Any], int] | None
    ) -> None:
        self.key, self.value = key, value
        self._get_partition = get_partition
        self._items: list[bytes] = []
        self._partitions: list[int] = []
        self._size = 0

    def collect(self, pairs: Iterable[Pair]) -> None:
        encode_key, encode_value = self.key.encode, self.value.encode
        items = self._items
        for key, value in pairs:
            try:
                items += (encode_key(key), encode_value(value))
            except TypeError as error:
                raise TypeError(f"{(key, value)!r} does not have the annotated types") from error
            if self._get_partition:
                self._partitions.append(self._get_partition(key))
            self._size += len(items[-2]) + len(items[-1]) + 8
            if self._size >= BATCH_SIZE:
                self.flush()

    def flush(self) -> None:
        host.emit(*_pack_column(self._items), self._partitions)
        self._items.clear()
        self._partitions.clear()
        self._size = 0

    def finish(self) -> int:
        """Returns how many pairs combining eliminated."""
        self.flush()
        return 0


class Combiner:
    def __init__(
        self, merge: Callable[[Any, Any], Any], memory_limit: int, collector: OutputCollector
    ) -> None:
        self._merge = merge
        self._memory_limit = memory_limit
        self._collector = collector
        self._table: dict[Any, Any] = {}
        self._eliminated_count = 0

    def collect(self, pairs: Iterable[Pair]) -> None:
        table, merge = self._table, self._merge
        eliminated_count = 0
        for key, value in pairs:
            if (accumulator := table.get(key, MISSING)) is MISSING:
                table[key] = value
            else:
                table[key] = merge(accumulator, value)
                eliminated_count += 1
        self._eliminated_count += eliminated_count

    def flush(self) -> None:
        """Flushes the table if its size, estimated from a sample, exceeds the memory limit."""
        entries = self._table.items()
        collector = self._collector
        sample = list(chain(islice(entries, 4), islice(reversed(entries), 4)))
        size = sum(
            len(collector.key.encode(key) + collector.value.encode(value)) for key, value in sample
        )
        if sample and len(entries) * (ENTRY_OVERHEAD + 2 * size / len(sample)) > self._memory_limit:
            self.finish()

    def finish(self) -> int:
        self._collector.collect(self._table.items())
        self._collector.flush()
        self._table.clear()
        return self._eliminated_count


def flush_context() -> None:
    flush_named_outputs(0)
    for name, amount in context.counted.items():
        if not isinstance(amount, int):
            raise TypeError(f'the counter "{name}" was given {amount!r}, which is not an integer')
        if not -(2**63) <= amount < 2**63:
            raise OverflowError(
                f'the counter "{name}" overflows a signed 64-bit integer; count in larger units'
            )
        host.count(name, amount)
    context.counted.clear()


def flush_named_outputs(min_pair_count: int = NAMED_OUTPUT_BATCH_COUNT) -> None:
    if len(context.written) < min_pair_count:
        return
    by_name = sorted(context.written, key=lambda row: row[0])
    for (name, *hints), rows in groupby(
        by_name, lambda row: (row[0], *map(infer_type_hint, row[1:]))
    ):
        key, value = map(create_codec, hints)
        items = [item for row in rows for item in (key.encode(row[1]), value.encode(row[2]))]
        host.write(name, describe_pair(*hints), *_pack_column(items))
    context.written.clear()


def _pack_column(items: list[bytes]) -> tuple[bytes, list[int]]:
    return b"".join(items), list(accumulate(map(len, items)))
