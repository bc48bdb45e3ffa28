"""Groups each user's requests into visits. Reads log lines, `USER UNIX_TIME URL`, in any order,
and writes a line for each visit: the user, its start, its length in seconds and its requests."""

from collections.abc import Iterator
from functools import partial
from typing import Annotated, NamedTuple

from mapwasm import Job, Pairs, count, job, lines, write_to


class Visit(NamedTuple):
    start: int
    seconds: int
    requests: int


def parse_request(line: bytes) -> Pairs[tuple[bytes, int], None]:
    match line.split():
        case [user, time, *_] if time.isdigit():
            yield (user, int(time)), None
        case [_, *_]:
            count("malformed lines")
            write_to("malformed", line)


def split_visits(gap: int, user: bytes, times: Iterator[tuple[int, None]]) -> Pairs[bytes, Visit]:
    start = end = next(times)[0]
    requests = 1
    for time, _ in times:
        if time - end > gap:
            yield user, Visit(start, end - start, requests)
            start, requests = time, 0
        end, requests = time, requests + 1
    yield user, Visit(start, end - start, requests)


@job
def sessions(
    gap: Annotated[int, "A pause of more than this many seconds starts a new visit."] = 1800,
) -> Job:
    return (
        lines(bytes).map(parse_request).group_by_first().reduce(partial(split_visits, gap)).write()
    )
