"""Other languages, remote stores, the server and Spark."""

import shutil
import sys
from functools import partial
from pathlib import Path

from bench.case import Case, register_case
from bench.cases.counting import count_words_in_duckdb
from bench.commands import Build, Command, Contender, run_hadoop
from bench.data import Data
from bench.fingerprints import hash_unordered_lines
from bench.servers import JobServer, ScriptServer

PEERS = Path("bench/peers").absolute()


@register_case
def python_mrjob(data: Data, build: Build) -> Case:
    """wordcount in Python, 30 MB"""
    text = data.english_of(30 * 10**6)
    mrjob: Command = [sys.executable, PEERS / "mrjob_count.py", "--quiet", "--runner=local", text]
    peers: dict[str, Contender] = {"mrjob": lambda out: [*mrjob, "--output-dir", out]}
    return Case(build.run_job("wordcount-python", text), peers, hash_unordered_lines)


@register_case
def python_pyspark(data: Data, build: Build) -> Case:
    """wordcount in Python, 250 MB"""
    text = data.english_of(250 * 10**6)
    pyspark: Command = ["spark-submit", "--master=local[*]", PEERS / "pyspark_count.py", text]
    return Case(build.run_job("wordcount-python", text), {"PySpark": lambda out: [*pyspark, out]})


@register_case
def javascript(data: Data, build: Build) -> Case:
    """wordcount in JavaScript, 30 MB"""
    text = data.english_of(30 * 10**6)
    return Case(build.run_job("wordcount-js", text), {"Hadoop": run_hadoop("WordCount", text)})


@register_case
def c(data: Data, build: Build) -> Case:
    """wordcount in C, with no combiner, 250 MB"""
    text = data.english_of(250 * 10**6)
    return Case(build.run_job("wordcount-c", text), {"DuckDB": count_words_in_duckdb(text)})


@register_case
def hdfs_wordcount(data: Data, build: Build) -> Case:
    """1 GB, from HDFS to HDFS"""
    hdfs = ScriptServer("with-hdfs")
    hdfs.run(build.binary, "fs", "put", data.english(), "/english.txt")
    java = hdfs.wrap(run_hadoop("WordCount", "/english.txt"))
    contender = hdfs.wrap(build.run_job("wordcount", "/english.txt"))
    return Case(contender, {"Hadoop": java}, fetch=partial(hdfs.move_to_local, build))


@register_case
def s3_download(data: Data, build: Build) -> Case:
    """`fs get` of 1 GB"""
    s3 = ScriptServer("with-s3")
    s3.run(build.binary, "fs", "put", data.tera(), "s3://test/tera")
    part_count = len(list(data.tera().glob("part-*")))
    settings = s3.variables
    user = f"{settings['AWS_ACCESS_KEY_ID']}:{settings['AWS_SECRET_ACCESS_KEY']}"
    curl = ["curl", "-sf", "--parallel", "--parallel-max", "8", "--create-dirs", "--user", user]
    curl += ["--aws-sigv4", "aws:amz:us-east-1:s3"]
    curl += [f"{settings['AWS_ENDPOINT_URL']}/test/tera/part-m-[00000-{part_count - 1:05}]"]
    contender = s3.wrap(lambda out: [build.binary, "fs", "get", "s3://test/tera", out])
    return Case(contender, {"curl": lambda out: [*curl, "-o", out / "part-m-#1"]})


def create_submit_case(build: Build, server: JobServer, name: str, source: Path) -> Case:
    root, tenant = server.add_tenant("timed")
    (root / "in").hardlink_to(source)
    contender = tenant.wrap(
        lambda _: [build.binary, "submit", build.get_job_path(name), "/in", "/out"]
    )

    def fetch(out: Path) -> None:
        if not out.exists():
            shutil.move(root / "out", out)

    return Case(contender, {"run": build.run_job(name, source)}, fetch=fetch)


@register_case
def submit_one_line(data: Data, build: Build) -> Case:
    """helloworld of one line, from `submit` to done"""
    return create_submit_case(build, JobServer(build), "helloworld", data.one_line())


@register_case
def submit_wordcount(data: Data, build: Build) -> Case:
    """1 GB of English"""
    return create_submit_case(build, JobServer(build), "wordcount", data.english())


@register_case
def submit_beside_a_hog(data: Data, build: Build) -> Case:
    """1 MB of English, while another tenant fills every core and its queue"""
    server = JobServer(build)
    root, busy_tenant = server.add_tenant("busy")
    (root / "in").hardlink_to(data.english())
    submit: Command = [build.binary, "submit", "--detach", build.get_job_path("wordcount")]
    for index in range(20):
        busy_tenant.run(*submit, *["/in"] * 20, f"/out{index}")
    return create_submit_case(build, server, "wordcount", data.english_of(10**6))


def create_spark_case(
    build: Build, name: str, text: Path, options: list[str], **variants: list[str]
) -> Case:
    spark = ScriptServer("with-spark")
    master = spark.variables["SPARK_MASTER"]
    java = ["spark-submit", f"--master={master}", "--class=SparkJobs", "target/spark-jobs.jar"]

    def run_on_spark(flags: list[str]) -> Contender:
        return spark.wrap(build.run_job(name, text, f"--spark={master}", *flags))

    peers = {"Spark": spark.wrap(lambda out: [*java, name, text, out])}
    peers |= {label: run_on_spark(flags) for label, flags in variants.items()}
    return Case(run_on_spark(options), peers)


@register_case
def spark_wordcount(data: Data, build: Build) -> Case:
    """4 GB of English, on two workers"""
    return create_spark_case(build, "wordcount", data.english_of(4 * 10**9), [])


@register_case
def spark_sort(data: Data, build: Build) -> Case:
    """4 GB of random lines, on two workers, into 32 parts in total order"""
    options = ["--total-order", "--reducers=32"]
    return create_spark_case(build, "sort", data.random_lines(4), options, **{"1 part": []})
