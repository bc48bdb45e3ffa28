"""Checks the encodings against tests/vectors/encoding.json, which the host and every SDK share."""

import json
import unittest
from collections.abc import Callable
from pathlib import Path
from typing import Any

from mapwasm import Binary, Desc, Float32, Int32, UInt32, UInt64
from mapwasm.encoding import Field, create_codec

VECTORS_PATH = Path(__file__).parents[3] / "tests/vectors/encoding.json"

# For each kind: its annotation, and the parser of a vector's value.
KINDS: dict[str, tuple[Any, Callable[[str], object]]] = {
    "text": (str, str),
    "binary": (Binary, bytes.fromhex),
    "boolean": (bool, json.loads),
    "int32": (Int32, int),
    "int64": (int, int),
    "uint32": (UInt32, int),
    "uint64": (UInt64, int),
    "float32": (Float32, float),
    "float64": (float, float),
}


def get_annotation(field: Field) -> Any:
    annotation, _ = KINDS[field.kind.lower()]
    return Desc[annotation] if field.descending else annotation  # type: ignore[misc, valid-type]


class EncodingTest(unittest.TestCase):
    def test_fields_encode_to_the_expected_bytes(self) -> None:
        vectors = json.loads(VECTORS_PATH.read_bytes())
        self.assertTrue(vectors)
        for vector in vectors:
            with self.subTest(vector["name"]):
                self.check_vector(vector["fields"], bytes.fromhex(vector["bytes"]))

    def check_vector(self, entries: list[dict[str, Any]], expected: bytes) -> None:
        fields = tuple(
            Field(entry["kind"].upper(), entry.get("descending", False), entry.get("bare", False))
            for entry in entries
        )
        row = tuple(KINDS[entry["kind"]][1](entry["value"]) for entry in entries)
        annotation = tuple.__class_getitem__(tuple(map(get_annotation, fields)))
        codec = create_codec(annotation, is_last=any(field.bare for field in fields))
        self.assertEqual(codec.fields, fields)
        self.assertEqual(codec.encode(row), expected)
        # Compared by encoding, because NaN is not equal to itself and 0.0 is equal to -0.0.
        self.assertEqual(codec.encode(codec.decode(expected)), expected)

    def test_integers_out_of_range_are_errors(self) -> None:
        for annotation, minimum, maximum in [
            (Int32, -(2**31), 2**31 - 1),
            (UInt32, 0, 2**32 - 1),
            (int, -(2**63), 2**63 - 1),
            (UInt64, 0, 2**64 - 1),
        ]:
            codec = create_codec(annotation)
            self.assertRaises(TypeError, codec.encode, 1.5)
            self.assertEqual(codec.decode(codec.encode(maximum)), maximum)
            for number in (minimum - 1, maximum + 1):
                self.assertRaisesRegex(OverflowError, f"{number} does not", codec.encode, number)
