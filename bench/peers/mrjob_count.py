"""Word count for mrjob, with a combiner."""

from collections.abc import Iterator

from mrjob.job import MRJob
from mrjob.protocol import RawValueProtocol


class WordCount(MRJob):  # type: ignore[misc]
    OUTPUT_PROTOCOL = RawValueProtocol

    def mapper(self, _: None, line: str) -> Iterator[tuple[str, int]]:
        for word in line.split():
            yield word, 1

    def combiner(self, word: str, counts: Iterator[int]) -> Iterator[tuple[str, int]]:
        yield word, sum(counts)

    def reducer(self, word: str, counts: Iterator[int]) -> Iterator[tuple[None, str]]:
        yield None, f"{word}\t{sum(counts)}"


if __name__ == "__main__":
    WordCount.run()
