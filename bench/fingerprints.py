"""Fingerprints by which outputs are compared, since several outputs may not fit on the disk."""

import hashlib
import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self


def list_parts(output: Path) -> list[Path]:
    return sorted(output.glob("part-*")) if output.is_dir() else [output]


def read_lines(output: Path) -> Iterator[bytes]:
    for part in list_parts(output):
        with part.open("rb") as file:
            yield from file


def hash_bytes(output: Path) -> bytes:
    state = hashlib.sha256()
    for part in list_parts(output):
        with part.open("rb") as file:
            while block := file.read(1 << 20):
                state.update(block)
    return state.digest()


def hash_unordered_lines(output: Path) -> int:
    """For cases whose peers do not define the order of keys or values."""
    return sum(map(hash, read_lines(output)))


@dataclass(frozen=True, eq=False)
class ApproximateNumbers:
    """Equal to nine digits, because the peers add floats in another order."""

    values: list[float]

    @classmethod
    def from_output(cls, output: Path) -> Self:
        return cls([float(number) for line in read_lines(output) for number in line.split()])

    def __eq__(self, other: object) -> bool:
        other_values = other.values if isinstance(other, ApproximateNumbers) else []
        return len(self.values) == len(other_values) and all(
            map(math.isclose, self.values, other_values, strict=True)
        )
