"""Sorting, of many kinds of lines."""

from dataclasses import replace
from pathlib import Path

from bench.case import Case, register_case
from bench.commands import Build, Contender, read_lines_sql, run_duckdb, run_gnu_sort, run_hadoop
from bench.data import Data


def create_sort_case(build: Build, text: Path, **others: Contender) -> Case:
    peers = {
        "DuckDB": run_duckdb(f"from {read_lines_sql(text)} order by line"),
        "GNU sort": run_gnu_sort(text),
    }
    return Case(build.run_job("sort", text), peers | others)


def create_memory_limited_case(
    build: Build, mib: int, text: Path, duckdb_settings: str = ""
) -> Case:
    def run_duckdb_within_limit(out: Path) -> list[str | Path]:
        settings = f"set memory_limit = '{mib}MiB'; set temp_directory = '{out.parent}/spill';"
        rows = (
            read_lines_sql(text).removesuffix(")")
            + ", buffer_size = 1000000, max_line_size = 1000)"
        )
        return run_duckdb(f"from {rows} order by line", setup_sql=settings + duckdb_settings)(out)

    peers = {"DuckDB": run_duckdb_within_limit, "GNU sort": run_gnu_sort(text, f"-S{mib}M")}
    return Case(build.run_job("sort", text, f"--memory={mib}M"), peers)


@register_case
def sort(data: Data, build: Build) -> Case:
    """1 GB of random lines of 100 B"""
    text = data.random_lines()
    one_thread = {"1 thread": build.run_job("sort", text, "--threads=1")}
    many_parts = {"1,000 reducers": build.run_job("sort", text, "--reducers=1000")}
    return replace(
        create_sort_case(build, text, Hadoop=run_hadoop("Sort", text), **one_thread),
        variants=many_parts,
    )


@register_case
def sort_128m(data: Data, build: Build) -> Case:
    """the same, each with 128 MiB"""
    # On more threads DuckDB runs out of memory.
    return create_memory_limited_case(build, 128, data.random_lines(), "set threads = 1;")


@register_case
def sort_10gb(data: Data, build: Build) -> Case:
    """10 GB of such lines, each with 1 GiB"""
    smaller = {"1 GB": build.run_job("sort", data.random_lines(), "--memory=1G")}
    return replace(create_memory_limited_case(build, 1024, data.random_lines(10)), variants=smaller)


@register_case
def sort_urls(data: Data, build: Build) -> Case:
    """10 M URLs with long shared prefixes"""
    url = "'https://www.site' || {r} % 20 || '.example/catalogue/products/section-' || {r} % 997"
    return create_sort_case(
        build, data.lines_of("urls", url + " || '/details/item?id=' || {r} % 9999991")
    )


@register_case
def sort_sorted(data: Data, build: Build) -> Case:
    """1 GB, in order already"""
    return create_sort_case(
        build, data.lines_of("sorted", "rpad(lpad(i::varchar, 10, '0'), 99, 'x')")
    )


@register_case
def sort_reversed(data: Data, build: Build) -> Case:
    """1 GB, in reverse order"""
    return create_sort_case(
        build, data.lines_of("reversed", "rpad((9999999999 - i)::varchar, 99, 'x')")
    )


@register_case
def sort_few_distinct(data: Data, build: Build) -> Case:
    """1 GB of 10 different lines"""
    return create_sort_case(
        build, data.lines_of("few-distinct", "rpad(md5(({r} % 10)::varchar), 99, 'x')")
    )


@register_case
def sort_all_equal(data: Data, build: Build) -> Case:
    """1 GB of one line"""
    return create_sort_case(build, data.lines_of("all-equal", "repeat('x', 99)"))


@register_case
def sort_any_length(data: Data, build: Build) -> Case:
    """1 GB of lines from 1 B to 1 MB"""
    return create_sort_case(build, data.lines_of_any_length())
