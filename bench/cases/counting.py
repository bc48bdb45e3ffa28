"""Word count, over many kinds of input."""

from pathlib import Path

from bench.case import Case, register_case
from bench.commands import Build, Contender, read_lines_sql, run_duckdb, run_hadoop
from bench.data import Data


def select_words_sql(source: Path, *columns: str) -> str:
    selected = ", ".join(["unnest(string_split(line, ' ')) as word", *columns])
    return f"(from (select {selected} from {read_lines_sql(source)}) where word <> '')"


def count_words_in_duckdb(source: Path) -> Contender:
    return run_duckdb(
        f"select word, count(*) from {select_words_sql(source)} group by word order by word"
    )


def create_wordcount_case(build: Build, source: Path, *options: str, **others: Contender) -> Case:
    files = source / "*" if source.is_dir() else source
    return Case(
        build.run_job("wordcount", source, *options),
        {"DuckDB": count_words_in_duckdb(files)} | others,
    )


@register_case
def wordcount(data: Data, build: Build) -> Case:
    """1 GB of English"""
    text = data.english()
    one_thread = {"1 thread": build.run_job("wordcount", text, "--threads=1")}
    return create_wordcount_case(build, text, Hadoop=run_hadoop("WordCount", text), **one_thread)


@register_case
def wordcount_1kb(data: Data, build: Build) -> Case:
    """1 KB of English"""
    return create_wordcount_case(build, data.english_of(10**3))


@register_case
def wordcount_1mb(data: Data, build: Build) -> Case:
    """1 MB of English"""
    return create_wordcount_case(build, data.english_of(10**6))


@register_case
def wordcount_30mb(data: Data, build: Build) -> Case:
    """30 MB of English"""
    return create_wordcount_case(build, data.english_of(30 * 10**6))


@register_case
def wordcount_distinct(data: Data, build: Build) -> Case:
    """50 M distinct words"""
    return create_wordcount_case(build, data.distinct_words())


@register_case
def wordcount_chinese(data: Data, build: Build) -> Case:
    """300 MB of made-up Chinese words"""
    return create_wordcount_case(build, data.chinese())


@register_case
def wordcount_code(data: Data, build: Build) -> Case:
    """200 MB of Rust and C"""
    return create_wordcount_case(build, data.source_code())


@register_case
def wordcount_no_combine(data: Data, build: Build) -> Case:
    """1 GB of English"""
    return create_wordcount_case(build, data.english(), "--no-combine")


@register_case
def gzip_files(data: Data, build: Build) -> Case:
    """500 MB of English in 20 .gz files"""
    return create_wordcount_case(build, data.gzipped(20))


@register_case
def gzip_one_file(data: Data, build: Build) -> Case:
    """the same in one"""
    return create_wordcount_case(build, data.gzipped(1))


@register_case
def small_files(data: Data, build: Build) -> Case:
    """100 MB of English in 10,000 files"""
    return create_wordcount_case(build, data.small_files())


@register_case
def standard_input(data: Data, build: Build) -> Case:
    """500 MB of English through a pipe"""
    text = data.english_of(500 * 10**6)

    def pipe_input(contender: Contender) -> Contender:
        return lambda out: ["sh", "-c", 'cat "$0" | "$@"', text, *contender(out)]

    peers = {"DuckDB": pipe_input(count_words_in_duckdb(Path("/dev/stdin")))}
    return Case(pipe_input(build.run_job("wordcount", "-")), peers)


@register_case
def sequence_file(data: Data, build: Build) -> Case:
    """100 MB of English in a SequenceFile"""
    pairs = data.sequence_file()
    return Case(
        build.run_job("wordcount", pairs), {"Hadoop": run_hadoop("SequenceWordCount", pairs)}
    )
