"""Generates the inputs, once for each seed and scale."""

import gzip
import itertools
import os
import random
import shutil
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from bench.commands import CURRENT_BUILD, DUCKDB, Contender, run_duckdb

DICTIONARY = Path("/usr/share/dictd/gcide.dict.dz")


def normalize_text(text: bytes) -> bytes:
    """Keeps only valid UTF-8 and replaces control whitespace, as DuckDB's fastest form needs."""
    to_spaces = bytes.maketrans(b"\t\v\f\r\x00\x01", b"      ")
    return text.decode(errors="ignore").encode().translate(to_spaces) + b"\n"


@cache
def load_dictionary() -> bytes:
    """40 MB of English."""
    return normalize_text(gzip.decompress(DICTIONARY.read_bytes()))


@dataclass(frozen=True)
class Data:
    root: Path
    seed: int
    scale: float

    def english(self) -> Path:
        return self.english_of(10**9)

    def books(self) -> Path:
        return self._get_or_create("books", lambda path: self._write_files(path, 250 * 10**6, 100))

    def english_of(self, size: int) -> Path:
        def create(path: Path) -> None:
            with path.open("wb") as file:
                file.writelines(
                    self._sample_text(min(size, 10**9)) for _ in range(max(1, size // 10**9))
                )

        return self._get_or_create(f"english-{size}.txt", create)

    def sequence_file(self) -> Path:
        job = CURRENT_BUILD.run_job("sort", self.english_of(10**8), "--output-format=sequence")
        return self._create_with_command("sequence", job)

    def chinese(self) -> Path:
        """Words of one to six characters, whose frequencies follow Zipf's law, with spaces between."""

        def create(path: Path) -> None:
            generator, letters = random.Random(self.seed), [chr(0x4E00 + n) for n in range(6000)]
            lengths = generator.choices(range(1, 7), [1, 50, 20, 20, 5, 4], k=500_000)
            words = ["".join(generator.choices(letters, k=length)) for length in lengths]
            weights = list(itertools.accumulate(1 / rank for rank in range(1, len(words) + 1)))
            lines = (
                generator.choices(words, cum_weights=weights, k=20)
                for _ in range(self._scale_count(300_000))
            )
            path.write_bytes("".join(" ".join(line) + "\n" for line in lines).encode() * 5)

        return self._get_or_create("chinese.txt", create)

    def source_code(self) -> Path:
        """The crates that cargo has fetched, in an order that follows the seed."""

        def create(path: Path) -> None:
            crates = Path(os.environ.get("CARGO_HOME", Path.home() / ".cargo")) / "registry/src"
            sources = sorted(file for file in crates.rglob("*") if file.suffix in (".rs", ".c"))
            random.Random(self.seed).shuffle(sources)
            with path.open("wb") as file:
                for source in itertools.takewhile(
                    lambda _: file.tell() < self._scale_count(2 * 10**8), sources
                ):
                    file.write(normalize_text(source.read_bytes()) if source.is_file() else b"")

        return self._get_or_create("code.txt", create)

    def lines_of_any_length(self) -> Path:
        """Each doubling of the length has half as many lines, and so as many bytes."""
        length = f"least(1000000, 5000000 // (1 + {self._random_sql()} % 5000000))::int"
        letters = f"to_hex({self._random_sql(1)})"
        return self._create_rows("any-length.txt", 7 * 10**7, f"rpad({letters}, {length}, 'x')")

    def small_files(self) -> Path:
        return self._get_or_create("small", lambda path: self._write_files(path, 10**8, 10_000))

    def gzipped(self, count: int) -> Path:
        def create(directory: Path) -> None:
            self._write_files(directory, 500 * 10**6, count)
            subprocess.run(["gzip", "-r", directory], check=True)

        return self._get_or_create(f"gzipped-{count}", create)

    def distinct_words(self) -> Path:
        words = ", ".join(f"to_hex({self._random_sql(stream)} % {16**10})" for stream in range(5))
        return self._create_rows("distinct.txt", 10**7, words, " ")

    def sales(self) -> Path:
        city, units = f"'City ' || {self._random_sql()} % 5000", f"{self._random_sql(1)} % 100"
        day = "date '2027-01-01' + (i % 365)::int"
        columns = (
            f"i as id, {day} as day, {city} as city, 'Item ' || i % 777 as item, {units} as units"
        )
        query = f"select {columns} from range({self._scale_count(25 * 10**6)}) as numbers(i)"
        return self._create_with_command(
            "sales.csv", lambda path: [DUCKDB, "-c", f"copy ({query}) to '{path}'"]
        )

    def lines_of(self, name: str, line: str) -> Path:
        """`line` is SQL, of the line's number `i` and a random number `{r}`."""
        return self._create_rows(f"{name}.txt", 10**7, line.replace("{r}", self._random_sql()))

    def one_line(self) -> Path:
        return self._get_or_create("one-line.txt", lambda path: path.write_text("Hello,World\n"))

    def random_lines(self, gigabytes: int = 1) -> Path:
        """Lines of 100 bytes."""
        key = f"translate(to_base64(unhex(md5({self._random_sql()}::varchar)))[:20], '+/', '-_')"
        line = f"{key} || lpad(i::varchar, 79, 'x')"
        return self._create_rows(f"lines-{gigabytes}.txt", gigabytes * 10**7, line)

    def greetings(self, hot_percent: int = 0) -> Path:
        """A key's values are all the same, so that every peer's "first" is right."""
        uniform = f"{self._random_sql()} % {self._scale_count(8 * 10**6)}"
        key = f"if({self._random_sql(1)} % 100 < {hot_percent}, 4000000, {uniform})"
        columns = f"'Hello' || {key} % 997, 'World' || {key}"
        return self._create_rows(f"greetings-{hot_percent}.txt", 3 * 10**7, columns)

    def web_log(self) -> Path:
        user = f"'user' || {self._random_sql()} % {self._scale_count(200_000)}"
        time = f"1800000000 + {self._random_sql(1)} % 86400"
        return self._create_rows("web.log", 2 * 10**7, f"{user}, {time}, '/page/' || i % 5000", " ")

    def users(self) -> Path:
        return self._create_rows(
            "users.csv", 10**6, f"'u' || i, 'name' || {self._random_sql()} % 99999, i % 200"
        )

    def orders(self) -> Path:
        user = f"'u' || {self._random_sql()} % {self._scale_count(10**6)}"
        return self._create_rows("orders.csv", 10**7, f"i, {user}, {self._random_sql(1)} % 10000")

    def countries(self) -> Path:
        table = "".join(f"{code},Country{code}\n" for code in range(200))
        return self._get_or_create("countries.csv", lambda path: path.write_text(table))

    def links(self) -> Path:
        pages = self._scale_count(500_000)
        popular = (
            f"({self._random_sql(1)} % {pages}) * ({self._random_sql(2)} % {pages}) // {pages}"
        )
        return self._create_rows(
            "links.txt", 5 * 10**6, f"{self._random_sql()} % {pages}, {popular}", " "
        )

    def integer_pairs(self) -> Path:
        first, second = (
            f"({self._random_sql()} % 200000)::int - 100000",
            f"{self._random_sql(1)} % 1000000",
        )
        return self._create_rows("pairs.txt", 2 * 10**7, f"{first}, {second}", " ")

    def tera_rows(self) -> int:
        return self._scale_count(10**7)

    def tera(self) -> Path:
        return self._create_with_command(
            "tera", CURRENT_BUILD.run_job("teragen", f"-Drows={self.tera_rows()}")
        )

    def tera_sorted(self) -> Path:
        return self._create_with_command(
            "tera-sorted", CURRENT_BUILD.run_job("terasort", self.tera(), "--reducers=2")
        )

    def _scale_count(self, count: int) -> int:
        return max(1, round(count * self.scale))

    def _random_sql(self, stream: int = 0) -> str:
        return f"(hash(hash(i) + {self.seed * 10 + stream}::hugeint) >> 1)::bigint"

    def _sample_text(self, size: int) -> bytes:
        corpus, size = load_dictionary(), self._scale_count(size)
        start = corpus.index(b"\n", random.Random(self.seed).randrange(len(corpus))) + 1
        text = (corpus * (size // len(corpus) + 2))[start : start + size]
        return text[: text.rindex(b"\n") + 1]

    def _write_files(self, directory: Path, size: int, count: int) -> None:
        directory.mkdir()
        lines = self._sample_text(size).splitlines(keepends=True)
        for index in range(count):
            text = b"".join(lines[len(lines) * index // count : len(lines) * (index + 1) // count])
            (directory / f"{index:05}.txt").write_bytes(text)

    def _create_rows(self, name: str, row_count: int, columns: str, delimiter: str = ",") -> Path:
        query = f"select {columns} from range({self._scale_count(row_count)}) as numbers(i)"
        return self._create_with_command(name, run_duckdb(query, delimiter))

    def _create_with_command(self, name: str, writer: Contender) -> Path:
        return self._get_or_create(
            name, lambda path: subprocess.run(writer(path), check=True, capture_output=True)
        )

    def _get_or_create(self, name: str, create: Callable[[Path], object]) -> Path:
        path = self.root / f"seed-{self.seed}-scale-{self.scale}" / name
        if not path.exists():
            staging_directory = path.parent / "unfinished"
            shutil.rmtree(staging_directory, ignore_errors=True)
            staging_directory.mkdir(parents=True)
            create(staging_directory / name)
            (staging_directory / name).rename(path)
        return path
