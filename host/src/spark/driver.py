"""Runs mapwasm's tasks on Spark. The mapwasm process that started it defines them, and their
descriptors, blocks and reports are opaque here. `cluster/wire.rs` has the format of a message."""

import contextlib
import json
import os
import queue
import re
import socket
import struct
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from typing import IO, Any

from pyspark import SparkConf, SparkContext, SparkFiles

HEADER = ">iI"
END = -2
SHARED, SENDER, RECEIVER, RUN = range(4)
READY, PROGRESS, REPORT, FAILED, STARVED = range(5)
# For Python's own worker and the blocks that it holds, and for the JVM beyond its heap.
PYTHON_MIB, JVM_MIB = 256, 384
STARVATION_TIMEOUT_SECONDS = 30

Message = tuple[int, bytes]


def write_message(stream: IO[bytes], tag: int, data: bytes) -> None:
    stream.write(struct.pack(HEADER, tag, len(data)))
    stream.write(data)


def read_messages(source: IO[bytes]) -> Iterator[Message]:
    while len(header := source.read(struct.calcsize(HEADER))) == struct.calcsize(HEADER):
        tag, length = struct.unpack(HEADER, header)
        yield tag, source.read(length)


def run_task(
    settings: dict[str, Any], shared_data: bytes, descriptor: bytes, blocks: Iterable[Message]
) -> Iterator[Message]:
    program = os.path.abspath(SparkFiles.get(settings["program"]))
    files_directory = os.path.dirname(program)
    variables = {**os.environ, **settings["variables"]}
    if settings["ships_hadoop_configuration"]:
        variables["HADOOP_CONF_DIR"] = files_directory
    command = [program, *settings["arguments"], files_directory, settings["threads"]]
    pipe = subprocess.PIPE
    with (
        tempfile.TemporaryFile(dir=files_directory) as stderr,
        subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=stderr, env=variables) as task,
    ):
        assert task.stdin and task.stdout
        # If the task has exited early, its standard error says why.
        with contextlib.suppress(BrokenPipeError):
            write_message(task.stdin, 0, shared_data)
            write_message(task.stdin, 0, descriptor)
            for tag, data in blocks:
                write_message(task.stdin, tag, data)
            write_message(task.stdin, END, b"")
            task.stdin.flush()
        yield from read_messages(task.stdout)
        if task.wait() != 0:
            with contextlib.suppress(BrokenPipeError):
                task.stdin.close()
            stderr.seek(0)
            text = stderr.read(1 << 16) or f"a task died with status {task.returncode}".encode()
            raise RuntimeError(f"mapwasm-failure:{text.hex()}")


def run_task_set(
    spark: SparkContext, settings: dict[str, Any], task_set: list[Message]
) -> list[bytes]:
    (shared_data,), senders, receivers = (
        [data for tag, data in task_set if tag == expected_tag]
        for expected_tag in (SHARED, SENDER, RECEIVER)
    )
    broadcast = spark.broadcast((shared_data, receivers))

    def send(descriptor: bytes) -> Iterator[Message]:
        return run_task(settings, broadcast.value[0], descriptor, [])

    def receive(index: int, blocks: Iterable[Message]) -> Iterator[Message]:
        return run_task(settings, broadcast.value[0], broadcast.value[1][index], blocks)

    sent = spark.parallelize(senders, len(senders)).flatMap(send)
    if receivers:
        sent = sent.partitionBy(len(receivers), int).mapPartitionsWithIndex(receive)
    reports = [data for _, data in sent.collect()]
    broadcast.destroy()
    return reports


def describe_failure(error: BaseException) -> bytes:
    """Returns a task's own message, or else Spark's without its stack trace."""
    if task_messages := re.findall(r"mapwasm-failure:([0-9a-f]+)", str(error)):
        return bytes.fromhex(task_messages[-1]).strip()
    lines = [line for line in str(error).splitlines() if re.search(r"(Exception|Error): ", line)]
    return "\n  ".join(
        ["Spark failed:", *(list(dict.fromkeys(lines))[:3] or [str(error)])]
    ).encode()


def create_spark_context(settings: dict[str, Any]) -> SparkContext:
    conf = SparkConf()
    settings["threads"] = conf.get("spark.task.cpus", "1")
    tasks_per_executor = max(
        1, int(conf.get("spark.executor.cores", "1")) // int(settings["threads"])
    )
    overhead = JVM_MIB + tasks_per_executor * (settings["task_mib"] + PYTHON_MIB)
    conf.setIfMissing("spark.executor.memoryOverhead", f"{overhead}m")
    conf.setIfMissing("spark.python.worker.memory", f"{PYTHON_MIB // 2}m")
    conf.setIfMissing("spark.executor.defaultJavaOptions", settings["jvm_options"])
    # The blocks are compressed already, and no task has a locality preference.
    conf.setIfMissing("spark.shuffle.compress", "false")
    conf.setIfMissing("spark.locality.wait", "0")
    spark = SparkContext(conf=conf)
    for path in settings["files"]:
        spark.addFile(path)
    return spark


class Driver:
    def __init__(self, directory: Path) -> None:
        port, secret = (directory / "endpoint").read_text().split()
        connection = socket.create_connection(("127.0.0.1", int(port)))
        connection.sendall(secret.encode())
        self.replies = connection.makefile("wb")
        self.requests = read_messages(connection.makefile("rb"))
        self.settings = json.loads(next(self.requests)[1])
        self.task_sets: queue.Queue[list[Message]] = queue.Queue()
        self.spark: SparkContext | None = None

    def reply(self, tag: int, data: bytes) -> None:
        write_message(self.replies, tag, data)
        self.replies.flush()

    def listen(self) -> None:
        """Stops the application when mapwasm closes the connection, for whatever reason."""
        task_set: list[Message] = []
        with contextlib.suppress(OSError):
            for message in self.requests:
                task_set.append(message)
                if message[0] == RUN:
                    self.task_sets.put(task_set)
                    task_set = []
        if self.spark:
            self.spark.stop()
        os._exit(0)

    def serve(self) -> None:
        spark = self.spark = create_spark_context(self.settings)
        with ThreadPoolExecutor(1) as background:
            while True:
                slots = spark.defaultParallelism // int(self.settings["threads"])
                self.reply(READY, json.dumps(slots).encode())
                running = background.submit(
                    run_task_set, spark, self.settings, self.task_sets.get()
                )
                deadline = time.monotonic() + STARVATION_TIMEOUT_SECONDS
                while not wait([running], timeout=0.1).done:
                    if self.report_progress(spark):
                        deadline = time.monotonic() + STARVATION_TIMEOUT_SECONDS
                    elif time.monotonic() > deadline:
                        self.reply(STARVED, b"")
                        deadline = float("inf")
                for report in running.result():
                    self.reply(REPORT, report)

    def report_progress(self, spark: SparkContext) -> bool:
        """Returns whether any task is running."""
        tracker = spark.statusTracker()
        jobs = filter(None, map(tracker.getJobInfo, tracker.getActiveJobsIds()))
        stage_ids = sorted(stage_id for job in jobs for stage_id in job.stageIds)
        stages = [tracker.getStageInfo(stage_id) for stage_id in stage_ids]
        completed_counts = [stage.numCompletedTasks if stage else 0 for stage in stages]
        self.reply(PROGRESS, json.dumps([*completed_counts, 0, 0][:2]).encode())
        return any(stage and stage.numActiveTasks for stage in stages)


if __name__ == "__main__":
    driver = Driver(Path(sys.argv[1]))
    listener = threading.Thread(target=driver.listen)
    listener.start()
    try:
        driver.serve()
    except Exception as failure:
        with contextlib.suppress(OSError):
            driver.reply(FAILED, describe_failure(failure))
    listener.join()
