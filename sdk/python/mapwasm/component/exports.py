"""The component's exports."""

import linecache
import random
import sys
import traceback
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from componentize_py_types import Err
from wit.imports.mapwasm.job_v0_1 import host
from wit.imports.mapwasm.job_v0_1 import types as wit

from wit import WorldExports

from .. import context
from ..encoding import create_codec
from ..flow import Job, Stage
from ..parameters import Definition
from . import batches
from .collector import Combiner, OutputCollector, flush_context, flush_named_outputs
from .plan import describe_job

SDK_DIRECTORY = str(Path(__file__).parent.parent)
MAX_FRAME_COUNT = 12


class Exports(WorldExports):
    """componentize-py creates an instance for each call, so the state is in class attributes."""

    definition: Definition
    job: Job
    runner: TaskRunner

    def parameters(self) -> list[wit.Parameter]:
        return [
            wit.Parameter(each.name, each.convert.__name__, each.help, each.default_text)
            for each in self.definition.parameters
        ]

    def configure(self, arguments: list[str]) -> wit.Plan:
        # The state that `random` had when the job was built is part of the component.
        random.seed()
        arguments_by_parameter = zip(self.definition.parameters, arguments, strict=True)
        try:
            Exports.job = self.definition.build(
                **{p.name: p.parse(text) for p, text in arguments_by_parameter}
            )
            # Every instance would repeat what was counted or written here, so the host refuses it.
            flush_context()
            return describe_job(self.job)
        except Exception as error:
            raise Err(_format_error(error)) from None

    def start(self, task: wit.Task) -> None:
        context.task.round, context.task.index = task.round, task.index
        context.task.counters = Counter({each.name: each.value for each in task.counters})
        _run_or_fail(lambda: setattr(Exports, "runner", TaskRunner(self.job, task)))

    def map(self, records: wit.Records) -> None:
        self.runner.process_batch(self.runner.read_batch(records))

    def generate(self, first: int, count: int) -> None:
        self.runner.process_batch(range(first, first + count))

    def reduce(self, groups: wit.Groups) -> None:
        self.runner.process_batch(self.runner.read_batch(groups))

    def finish(self) -> int:
        return int(_run_or_fail(self.runner.finish))


class TaskRunner:
    def __init__(self, job: Job, task: wit.Task) -> None:
        stage = job.stages[task.stage]
        self.read_batch: Callable[[Any], Iterable[Any]]
        self.sink: OutputCollector | Combiner
        if task.phase is wit.Phase.REDUCE_PHASE:
            step, self.read_batch = stage.last_step, batches.create_group_reader(stage)
            self.function: Callable[[Any], Any] = lambda group: step.function(*group)
            self.sink = OutputCollector(create_codec(step.key), create_codec(step.value), None)
        else:
            step, self.read_batch = (
                stage.mapper,
                lambda batch: batches.read_records(job.source, batch),
            )
            if task.stage > 0:
                self.read_batch = batches.create_pair_reader(job.stages[task.stage - 1].last_step)
            self.function, self.sink = step.function, _create_map_sink(stage, task)
        self.state = step.state
        getattr(self.state, "setup", tuple)()

    def process_batch(self, items: Iterable[Any]) -> None:
        function, collect = self.function, self.sink.collect
        index = 0
        try:
            for item in items:
                collect(function(item) or ())
                index += 1
        except BaseException as error:
            host.fail(_format_error(error), index)
        _run_or_fail(self.sink.flush)
        _run_or_fail(flush_context)

    def finish(self) -> int:
        self.sink.collect(getattr(self.state, "finish", tuple)() or ())
        eliminated_count = self.sink.finish()
        flush_context()
        return eliminated_count


def _create_map_sink(stage: Stage, task: wit.Task) -> OutputCollector | Combiner:
    def get_partition(key: Any) -> int:
        assert stage.partitioner
        partition = stage.partitioner(key[0] if stage.groups_by_first else key, task.parts)
        if not 0 <= partition < 2**32:
            raise ValueError(f"the partitioner sent the key {key!r} to partition {partition}")
        return partition

    key = create_codec(stage.mapper.key, is_last=not stage.groups_by_first)
    sink = OutputCollector(
        key, create_codec(stage.mapper.value), get_partition if stage.partitioner else None
    )
    # A dict treats 0.0 and -0.0 as one key, but the shuffle does not.
    has_floats = any(field.kind.startswith("FLOAT") for field in key.fields or ())
    if stage.merge and task.combine_allowance > 0 and not has_floats:
        return Combiner(stage.merge, task.combine_allowance, sink)
    return sink


def _run_or_fail(action: Callable[[], Any]) -> Any:
    try:
        return action()
    except BaseException as error:
        host.fail(_format_error(error), None)


def _format_error(error: BaseException) -> str:
    """The exception, then the job's own frames."""
    if isinstance(error, Err):
        return str(error.value)
    frames = traceback.extract_tb(error.__traceback__)
    job_frames = [frame for frame in frames if not frame.filename.startswith(SDK_DIRECTORY)][
        -MAX_FRAME_COUNT:
    ]
    lines = [
        f'  File "{Path(frame.filename).name}", line {frame.lineno}, in {frame.name}'
        + (f"\n    {frame.line}" if frame.line else "")
        for frame in job_frames
    ]
    heading = ["Traceback (most recent call last):"] if job_frames else []
    return "\n  ".join(
        [f"{type(error).__name__}: {error}" if job_frames else str(error), *heading, *lines]
    )


def _read_side_file(name: str) -> bytes:
    contents = bytearray()
    while chunk := host.read_side_file(name, len(contents), 1 << 20):
        contents += chunk
    return bytes(contents)


def register_job(module: object) -> None:
    """Runs at build time, because the sandbox cannot read source files later."""
    definitions = [value for value in vars(module).values() if isinstance(value, Definition)]
    if len(definitions) != 1:
        sys.exit(f"job.py must have one function marked with @job, not {len(definitions)}")
    Exports.definition = definitions[0]
    context.read_side_file, context.on_write = _read_side_file, flush_named_outputs
    job_directory = Path(getattr(module, "__file__", "")).parent
    for loaded in list(sys.modules.values()):
        path = getattr(loaded, "__file__", None) or ""
        if path.endswith(".py") and Path(path).is_relative_to(job_directory):
            lines = linecache.getlines(path)
            # An entry without a modification time is never checked against the file.
            linecache.cache[path] = (0, None, lines, path)
