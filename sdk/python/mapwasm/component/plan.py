"""Describes a job to the host."""

from typing import Any, get_args, get_type_hints

from wit.imports.mapwasm.job_v0_1 import types as wit

from ..encoding import get_flat_fields
from ..flow import Job, Source, Stage


def _check_unsigned(name: str, value: int, bit_count: int = 32) -> int:
    """The bindings trap, without naming the value, on one that is out of range."""
    if not (isinstance(value, int) and 0 <= value < 2**bit_count):
        raise ValueError(f"{name} is {value!r}; expected an integer from 0 to {2**bit_count - 1}")
    return value


def describe_job(job: Job) -> wit.Plan:
    last = job.stages[-1].last_step
    output = wit.Output(describe_pair(last.key, last.value), job.separator, job.terminator)
    return wit.Plan(_describe_source(job.source), list(map(_describe_stage, job.stages)), output)


def describe_pair(key: Any, value: Any) -> wit.PairLayout:
    return wit.PairLayout(_describe_fields(key), _describe_fields(value))


def split_secondary_key(key: Any) -> tuple[Any, Any]:
    """The two halves of a key under a secondary sort."""
    named = get_type_hints(key, include_extras=True) if hasattr(key, "_fields") else {}
    match list(named.values() or get_args(key)):
        case [group, order]:
            return group, order
    raise TypeError(f"`group_by_first` needs a key that is a tuple of two, not {key}")


def _describe_fields(hint: Any, *, is_last: bool = True) -> list[wit.Field]:
    fields = get_flat_fields(hint, is_last=is_last)
    return [wit.Field(wit.Kind[kind], descending, bare) for kind, descending, bare in fields]


def _describe_source(source: Source) -> wit.Source:
    if source.format == "rows":
        count, per_task = source.argument
        return wit.Source_Rows(
            wit.Rows(
                _check_unsigned("the row count", count, 64),
                _check_unsigned("the row count per task", per_task, 64),
            )
        )
    if source.format == "fixed-length":
        _check_unsigned("the record length", source.argument)
    formats: dict[str, wit.Format] = {
        "lines": wit.Format_Lines(),
        "fixed-length": wit.Format_FixedLength(source.argument),
        "whole-file": wit.Format_WholeFile(),
        "key-value": wit.Format_KeyValue(),
        "columns": wit.Format_Columns(source.argument),
    }
    return wit.Source_Files([wit.Input(label, formats[source.format]) for label in source.labels])


def _describe_stage(stage: Stage) -> wit.Stage:
    repeat = None
    if stage.repeat:
        first, counter, max_rounds = stage.repeat
        repeat = wit.Repeat(first, counter, _check_unsigned("the maximum round count", max_rounds))
    return wit.Stage(stage.mapper.state is None, _describe_shuffle(stage), repeat)


def _describe_shuffle(stage: Stage) -> wit.Shuffle | None:
    if not stage.shuffles:
        return None
    key = stage.mapper.key
    group = split_secondary_key(key)[0] if stage.groups_by_first else key
    partitioner = "CUSTOM" if stage.partitioner else "TOTAL_ORDER" if stage.total_order else "HASH"
    reducer = "ABSENT"
    if stage.reducer:
        reducer = "INDEPENDENT" if stage.reducer.state is None else "WHOLE_PART"
    return wit.Shuffle(
        key=_describe_fields(key, is_last=not stage.groups_by_first),
        group_fields=len(_describe_fields(group)),
        combines=stage.merge is not None,
        partitioner=wit.Partitioner[partitioner],
        parts=wit.Parts(
            _check_unsigned("the reducer count", stage.partition_count),
            stage.has_fixed_partition_count,
        ),
        reducer=wit.Reducer[reducer],
    )
