"""Counts words. They are split at ASCII whitespace, and their bytes are kept as they are."""

import operator
from collections.abc import Iterator

from mapwasm import Job, Pairs, job, lines


def words(line: bytes) -> Pairs[bytes, int]:
    for word in line.split():
        yield word, 1


def total(word: bytes, counts: Iterator[int]) -> Pairs[bytes, int]:
    yield word, sum(counts)


@job
def wordcount() -> Job:
    return lines(bytes).map(words).combine(operator.add).reduce(total).write()
