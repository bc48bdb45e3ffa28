"""Decodes the host's batches into the items that mappers and reducers receive."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain, pairwise
from typing import Any

from wit.imports.mapwasm.job_v0_1 import host
from wit.imports.mapwasm.job_v0_1 import types as wit

from ..encoding import create_codec
from ..flow import Source, Stage, Step
from ..sources import Record
from .plan import split_secondary_key


def read_records(source: Source, batch: wit.Records) -> Iterable[Any]:
    items: Iterator[Any] = iter(_slice_fields(batch))
    if source.kind is str:
        items = map(_decode_text, items)
    elif source.kind is Record:
        path, label = batch.file, source.labels[batch.input]
        with_starts = zip(items, batch.bounds[::2], strict=True)
        items = (Record(data, path, batch.offset + start, label) for data, start in with_starts)
    return zip(*[items] * source.field_count, strict=True) if source.field_count else items


def create_pair_reader(step: Step) -> Callable[[wit.Records], Iterable[Any]]:
    """Decodes the pairs that `step` emitted in the previous stage."""
    key, value = create_codec(step.key).decode, create_codec(step.value).decode

    def read(batch: wit.Records) -> Iterable[Any]:
        fields = _slice_fields(batch)
        return zip(map(key, fields[::2]), map(value, fields[1::2]), strict=True)

    return read


def create_group_reader(
    stage: Stage,
) -> Callable[[wit.Groups], Iterable[tuple[Any, Iterator[Any]]]]:
    key = create_codec(stage.mapper.key).decode
    value: Callable[[bytes], Any] = create_codec(stage.mapper.value).decode
    if stage.groups_by_first:
        group, order = (
            create_codec(hint, is_last=False) for hint in split_secondary_key(stage.mapper.key)
        )
        key, value = group.decode, _chain_decoders(order.decode_prefix, value)

    def read(batch: wit.Groups) -> Iterable[tuple[Any, Iterator[Any]]]:
        items = _slice_items(batch.values.items)
        for encoded_key, (start, end) in zip(
            _slice_items(batch.keys), pairwise([0, *batch.ends]), strict=True
        ):
            values: Iterable[bytes] = items[start:end]
            if batch.values.continued and end == len(items):
                values = chain(values, _fetch_remaining_values())
            yield key(encoded_key), map(value, values)

    return read


def _chain_decoders(
    decode_prefix: Callable[[bytes], tuple[Any, bytes]], decode: Callable[[bytes], Any]
) -> Callable[[bytes], Any]:
    def read(item: bytes) -> Any:
        first, rest = decode_prefix(item)
        return first, decode(rest)

    return read


def _fetch_remaining_values() -> Iterator[bytes]:
    continued = True
    while continued:
        more = host.more_values()
        continued = more.continued
        yield from _slice_items(more.items)


def _decode_text(data: bytes) -> str:
    try:
        return data.decode()
    except UnicodeDecodeError as error:
        raise ValueError(
            f"byte {error.start + 1} of the record is not UTF-8; name its encoding with --encoding"
        ) from None


def _slice_fields(batch: wit.Records) -> list[bytes]:
    data, bounds = batch.data, batch.bounds
    return [data[start:end] for start, end in zip(bounds[::2], bounds[1::2], strict=True)]


def _slice_items(column: wit.Column) -> list[bytes]:
    return [column.data[start:end] for start, end in pairwise([0, *column.ends])]
