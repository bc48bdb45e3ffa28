"""The command lines of the contenders."""

import os
import sysconfig
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

Command = list[str | Path]
# Returns the command that writes its output to the given path.
Contender = Callable[[Path], Command]

WORK_DIRECTORY = Path("target/bench").absolute()
# The binary itself: the launcher on the PATH would add Python's start-up to DuckDB's time.
DUCKDB = Path(sysconfig.get_path("purelib")) / "duckdb_cli" / "duckdb"


@dataclass(frozen=True)
class Build:
    """A checkout in which mapwasm and its example jobs have been built."""

    root: Path

    @property
    def binary(self) -> Path:
        return self.root / "target/release/mapwasm"

    def get_job_path(self, name: str) -> Path:
        return self.root / f"target/jobs/{name}.wasm"

    def run_job(self, name: str, *arguments: str | Path) -> Contender:
        return lambda out: [self.binary, "run", self.get_job_path(name), *arguments, out]


CURRENT_BUILD = Build(Path.cwd())


def run_hadoop(main_class: str, *arguments: str | Path) -> Contender:
    return lambda out: ["scripts/hadoop", main_class, *arguments, out]


def run_duckdb(query: str, delimiter: str = "\t", setup_sql: str = "") -> Contender:
    options = f"format csv, delimiter '{delimiter}', header false, quote '', escape ''"
    return lambda out: [DUCKDB, "-bail", "-c", f"{setup_sql} copy ({query}) to '{out}' ({options})"]


def run_gnu_sort(source: Path, *options: str) -> Contender:
    command: Command = ["env", "LC_ALL=C", "sort", f"--parallel={os.cpu_count()}", *options, source]
    return lambda out: [*command, "-T", out.parent, "-o", out]


def read_table_sql(path: Path, delimiter: str, **columns: str) -> str:
    """SQL that reads delimited text as fast as DuckDB can: no sniffing and no quotes."""
    return (
        f"read_csv('{path}', columns = {columns}, delim = '{delimiter}', auto_detect = false, "
        "header = false, quote = '', escape = '')"
    )


def read_lines_sql(path: Path) -> str:
    return read_table_sql(path, "\x01", line="varchar")
