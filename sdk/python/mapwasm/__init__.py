"""Write mapwasm jobs in Python. Mappers and reducers are generators of pairs, and their return
annotations say how the pairs sort and print:

    def words(line: str) -> Pairs[str, int]:
        for word in line.split():
            yield word, 1

    def total(word: str, counts: Iterator[int]) -> Pairs[str, int]:
        yield word, sum(counts)

    @job
    def wordcount() -> Job:
        return lines(str).map(words).combine(operator.add).reduce(total).write()
"""

from .context import count, side_file, task, write_to
from .encoding import Binary, Desc, Float32, Int32, UInt32, UInt64
from .flow import Job, Pairs
from .parameters import job
from .sources import Record, columns, fixed_length, key_values, lines, rows, whole_files

__all__ = [
    "Binary",
    "Desc",
    "Float32",
    "Int32",
    "Job",
    "Pairs",
    "Record",
    "UInt32",
    "UInt64",
    "columns",
    "count",
    "fixed_length",
    "job",
    "key_values",
    "lines",
    "rows",
    "side_file",
    "task",
    "whole_files",
    "write_to",
]
