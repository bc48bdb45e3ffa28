"""Turns type annotations into the encodings of job.wit, in which byte order is value order."""

import pickle
import struct
from collections.abc import Callable
from dataclasses import dataclass
from math import isnan
from typing import Annotated, Any, NamedTuple, TypeVar, get_args, get_origin, get_type_hints

T = TypeVar("T")

Desc = Annotated[T, "DESCENDING"]
Binary = Annotated[bytes, "BINARY"]
Int32 = Annotated[int, "INT32"]
UInt32 = Annotated[int, "UINT32"]
UInt64 = Annotated[int, "UINT64"]
Float32 = Annotated[float, "FLOAT32"]

INVERSION_TABLE = bytes(range(255, -1, -1))


class Field(NamedTuple):
    kind: str
    descending: bool = False
    bare: bool = False


@dataclass(frozen=True)
class Codec:
    # None for a value that only this SDK can read, which cannot be a key or go to a file.
    fields: tuple[Field, ...] | None
    encode: Callable[[Any], bytes]
    # Decodes one value from the start of the bytes. Returns it with the remaining bytes.
    decode_prefix: Callable[[bytes], tuple[Any, bytes]]
    # Decodes bytes that hold exactly one value, with fewer calls than `decode_prefix`.
    decode_exact: Callable[[bytes], Any] | None = None

    @property
    def decode(self) -> Callable[[bytes], Any]:
        return self.decode_exact or (lambda data: self.decode_prefix(data)[0])


def _create_lookup_encoder(encodings: dict[Any, bytes]) -> Callable[[Any], bytes]:
    def encode(value: Any) -> bytes:
        if value not in encodings:
            raise TypeError(f"{value!r} is not {' or '.join(map(repr, encodings))}")
        return encodings[value]

    return encode


PICKLE_CODEC = Codec(None, pickle.dumps, lambda data: (pickle.loads(data), b""))
NONE_CODEC = Codec((), _create_lookup_encoder({None: b""}), lambda data: (None, data))
BOOLEAN_CODEC = Codec(
    (Field("BOOLEAN"),),
    _create_lookup_encoder({False: b"\0", True: b"\1"}),
    lambda data: (data[0] > 0, data[1:]),
)


def create_codec(hint: Any, *, is_last: bool = True) -> Codec:
    """`is_last` means that no field follows, so text needs no terminator."""
    hint, *metadata = get_args(hint) if get_origin(hint) is Annotated else (hint,)
    if "DESCENDING" in metadata:
        return _create_descending_codec(_create_ascending_codec(hint, metadata, is_last=False))
    return _create_ascending_codec(hint, metadata, is_last=is_last)


def get_flat_fields(hint: Any, *, is_last: bool = True) -> tuple[Field, ...]:
    fields = create_codec(hint, is_last=is_last).fields
    if fields is None:
        raise TypeError(
            f"{hint} cannot be a key or be written to a file; "
            "use str, bytes, int, float, bool, None, or a tuple of those"
        )
    return fields


def infer_type_hint(value: object) -> Any:
    if isinstance(value, tuple) and not hasattr(value, "_fields"):
        return tuple.__class_getitem__(tuple(map(infer_type_hint, value)))
    return type(value)


def _create_ascending_codec(hint: Any, metadata: list[Any], *, is_last: bool) -> Codec:
    def select_kind(*kinds: str) -> str:
        return next((kind for kind in kinds if kind in metadata), kinds[0])

    if hint in (str, bytes):
        return _create_string_codec(select_kind("TEXT", "BINARY"), is_str=hint is str, bare=is_last)
    if hint is int:
        return _create_integer_codec(select_kind("INT64", "INT32", "UINT32", "UINT64"))
    if hint is float:
        return _create_float_codec(select_kind("FLOAT64", "FLOAT32"))
    if hint is bool:
        return BOOLEAN_CODEC
    if hint in (None, type(None)):
        return NONE_CODEC
    if get_origin(hint) is tuple and ... not in get_args(hint):
        return _create_tuple_codec(get_args(hint), tuple, is_last=is_last)
    if hasattr(hint, "_fields"):
        members = get_type_hints(hint, include_extras=True)
        return _create_tuple_codec(tuple(members.values()), hint._make, is_last=is_last)
    return PICKLE_CODEC


def _create_string_codec(kind: str, *, is_str: bool, bare: bool) -> Codec:
    to_bytes: Callable[[Any], bytes] = str.encode if is_str else bytes.__bytes__
    from_bytes: Callable[[bytes], Any] = bytes.decode if is_str else bytes.__bytes__
    if bare:
        field = Field(kind, bare=True)
        return Codec((field,), to_bytes, lambda data: (from_bytes(data), b""), from_bytes)

    def decode_prefix(data: bytes) -> tuple[Any, bytes]:
        escaped, _, rest = data.partition(b"\0\0")
        return from_bytes(escaped.replace(b"\0\xff", b"\0")), rest

    return Codec(
        (Field(kind),),
        lambda text: to_bytes(text).replace(b"\0", b"\0\xff") + b"\0\0",
        decode_prefix,
    )


def _create_integer_codec(kind: str) -> Codec:
    width = int(kind[-2:]) // 8
    bias = 0 if kind.startswith("U") else 1 << (8 * width - 1)

    def encode(number: int) -> bytes:
        try:
            return int.to_bytes(number + bias, width)
        except OverflowError:
            raise OverflowError(f"{number} does not fit in {kind.lower()}") from None

    def decode(data: bytes) -> int:
        return int.from_bytes(data) - bias

    return Codec((Field(kind),), encode, lambda data: (decode(data[:width]), data[width:]), decode)


def _create_float_codec(kind: str) -> Codec:
    ieee = struct.Struct(">d" if kind == "FLOAT64" else ">f")
    width = ieee.size
    sign, all_bits = 1 << (8 * width - 1), (1 << 8 * width) - 1

    def encode(number: float) -> bytes:
        bits = int.from_bytes(ieee.pack(float("nan") if isnan(number) else number))
        return (bits ^ (all_bits if bits & sign else sign)).to_bytes(width)

    def decode_prefix(data: bytes) -> tuple[float, bytes]:
        bits = int.from_bytes(data[:width])
        bits ^= sign if bits & sign else all_bits
        return ieee.unpack(bits.to_bytes(width))[0], data[width:]

    return Codec((Field(kind),), encode, decode_prefix)


def _create_tuple_codec(
    hints: tuple[Any, ...], build: Callable[[list[Any]], Any], *, is_last: bool
) -> Codec:
    members = [
        create_codec(hint, is_last=is_last and index + 1 == len(hints))
        for index, hint in enumerate(hints)
    ]
    if PICKLE_CODEC in members:
        return PICKLE_CODEC

    def encode(row: tuple[Any, ...]) -> bytes:
        return b"".join([member.encode(item) for member, item in zip(members, row, strict=True)])

    def decode_prefix(data: bytes) -> tuple[Any, bytes]:
        items = []
        for member in members:
            item, data = member.decode_prefix(data)
            items.append(item)
        return build(items), data

    return Codec(
        tuple(field for member in members for field in member.fields or ()), encode, decode_prefix
    )


def _create_descending_codec(inner: Codec) -> Codec:
    if inner.fields is None:
        return inner

    def decode_prefix(data: bytes) -> tuple[Any, bytes]:
        value, rest = inner.decode_prefix(data.translate(INVERSION_TABLE))
        return value, rest.translate(INVERSION_TABLE)

    fields = tuple(field._replace(descending=not field.descending) for field in inner.fields)
    return Codec(
        fields, lambda value: inner.encode(value).translate(INVERSION_TABLE), decode_prefix
    )
