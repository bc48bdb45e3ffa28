"""Defines a benchmark case. Each peer runs in its fastest form that writes the same output."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from bench.commands import Build, Contender
from bench.data import Data
from bench.fingerprints import hash_bytes


@dataclass(frozen=True)
class Case:
    mapwasm: Contender
    peers: dict[str, Contender]
    fingerprint: Callable[[Path], object] = hash_bytes
    # Copies an output to its local path, after the timed run.
    fetch: Callable[[Path], object] = lambda _: None
    # Other runs of mapwasm, whose outputs are not compared.
    variants: dict[str, Contender] = field(default_factory=dict)


type CaseFactory = Callable[[Data, Build], Case]

CASES: dict[str, CaseFactory] = {}


def register_case(factory: CaseFactory) -> CaseFactory:
    """The function's docstring describes the input."""
    CASES[factory.__name__.replace("_", "-")] = factory
    return factory
