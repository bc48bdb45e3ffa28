"""The builder that defines a job's stages."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol, Self, TypeVar, get_args, get_origin, get_type_hints

K = TypeVar("K")
V = TypeVar("V")

# What a mapper or reducer returns. Use None for a key or a value that is not needed. It is not a
# `type` statement, whose arguments `Step.from_function` could not read as a tuple.
Pairs = Iterable[tuple[K, V]]


class Mapper[Item, Key, Value](Protocol):
    """It sees one split. It may also have `setup()`, and `finish()`, which may yield more."""

    def map(self, item: Item, /) -> Pairs[Key, Value]: ...


class Reducer[InputKey, InputValue, Key, Value](Protocol):
    """It sees one partition, in key order. It may also have `setup()` and `finish()`."""

    def reduce(self, key: InputKey, values: Iterator[InputValue], /) -> Pairs[Key, Value]: ...


@dataclass(frozen=True)
class Source:
    format: str
    argument: Any
    kind: type
    labels: Sequence[str] = ("",)
    # How many fields a record has, if the mapper gets them as a tuple.
    field_count: int | None = None


@dataclass(frozen=True)
class Step:
    function: Callable[..., Any]
    key: Any
    value: Any
    # The object that holds its state, if it has any.
    state: Any = None

    @classmethod
    def from_function(cls, function: Callable[..., Any], state: Any = None) -> Self:
        annotated = getattr(function, "func", function)
        return_arguments = get_args(get_type_hints(annotated, include_extras=True).get("return"))
        if (
            not return_arguments
            or get_origin(return_arguments[0]) is not tuple
            or len(get_args(return_arguments[0])) != 2
        ):
            raise TypeError(
                f"{annotated.__name__} must say what it yields, as in `-> Pairs[str, int]`"
            )
        key, value = get_args(return_arguments[0])
        return cls(function, key, value, state)


@dataclass(frozen=True)
class Stage:
    mapper: Step
    shuffles: bool = False
    merge: Callable[[Any, Any], Any] | None = None
    groups_by_first: bool = False
    partitioner: Callable[[Any, int], int] | None = None
    total_order: bool = False
    partition_count: int = 1
    has_fixed_partition_count: bool = False
    reducer: Step | None = None
    # The index of the round's first stage, the counter's name, and the maximum round count.
    repeat: tuple[int, str, int] | None = None

    @property
    def last_step(self) -> Step:
        return self.reducer or self.mapper


@dataclass(frozen=True)
class Job:
    source: Source
    stages: list[Stage]
    separator: str
    terminator: str


@dataclass(frozen=True)
class Flow[Item]:
    """A job whose next step is a mapper. After a stage, that gets each pair as a tuple."""

    source: Source
    stages: list[Stage]

    def map[Key, Value](self, mapper: Callable[[Item], Pairs[Key, Value]]) -> Mapped[Key, Value]:
        """Starts a stage with a mapper that treats each record on its own."""
        return Mapped(self, Stage(Step.from_function(mapper)))

    def map_with[Key, Value](self, mapper: Mapper[Item, Key, Value]) -> Mapped[Key, Value]:
        """Starts a stage with a mapper that keeps state."""
        return Mapped(self, Stage(Step.from_function(mapper.map, mapper)))

    def repeat_while(
        self, counter: str, max_rounds: int, add_stages: Callable[[Flow[Item]], Flow[Item]]
    ) -> Flow[Item]:
        """Runs the added stages again on their own output while a round adds to the counter."""
        *earlier, last = add_stages(self).stages
        repeat = (len(self.stages), counter, max_rounds)
        return Flow(self.source, [*earlier, replace(last, repeat=repeat)])

    def write(self, separator: str = "\t", terminator: str = "\n") -> Job:
        """Ends the job, writing each pair as a line of fields."""
        stages = self.stages
        last = stages[-1].last_step
        if stages[-1].repeat:
            # The last round is not known in advance, so an extra stage writes the output.
            stages = [*stages, Stage(Step(lambda pair: [pair], last.key, last.value))]
        return Job(self.source, stages, separator, terminator)


@dataclass(frozen=True)
class Mapped[K, V]:
    """A stage that has its mapper."""

    flow: Flow[Any]
    stage: Stage

    def combine(self, merge: Callable[[V, V], V]) -> Self:
        """Merges values of equal keys before the shuffle, any number of times and in any order."""
        self._check_ungrouped("combine")
        return self._configure_shuffle(merge=merge)

    def group_by_first[Group, Order](
        self: Mapped[tuple[Group, Order], V],
    ) -> Mapped[Group, tuple[Order, V]]:
        """A secondary sort: pairs ((group, order), value) reach the reducer as a group and its
        (order, value), sorted by order."""
        if self.stage.partitioner:
            raise TypeError("call `partition` after `group_by_first`")
        return Mapped(self.flow, self._configure_shuffle(groups_by_first=True).stage)

    def partition(self, part_of: Callable[[K, int], int]) -> Self:
        """Chooses each key's partition, given the partition count, instead of Hadoop's hash."""
        return self._configure_shuffle(partitioner=part_of, total_order=False)

    def total_order(self) -> Self:
        """Divides the keys so that the parts, concatenated, are sorted."""
        return self._configure_shuffle(partitioner=None, total_order=True)

    def reducers(self, count: int, *, fixed: bool = False) -> Self:
        """Sets the partition count. In the last stage --reducers overrides it, unless fixed."""
        return self._configure_shuffle(partition_count=count, has_fixed_partition_count=fixed)

    def reduce[Key, Value](
        self, reducer: Callable[[K, Iterator[V]], Pairs[Key, Value]]
    ) -> Flow[tuple[Key, Value]]:
        """Ends the stage with a reducer that treats each key on its own, on every core."""
        return self._configure_shuffle(reducer=Step.from_function(reducer))._end_stage()

    def reduce_with[Key, Value](
        self, reducer: Reducer[K, V, Key, Value]
    ) -> Flow[tuple[Key, Value]]:
        """Ends the stage with a reducer that keeps state."""
        return self._configure_shuffle(
            reducer=Step.from_function(reducer.reduce, reducer)
        )._end_stage()

    def sort(self) -> Flow[tuple[K, V]]:
        """Ends the stage with no reducer: the pairs come out as they are, sorted by key."""
        self._check_ungrouped("sort")
        return self._configure_shuffle()._end_stage()

    def write(self, separator: str = "\t", terminator: str = "\n") -> Job:
        """Ends the job as map-only: the pairs are written unsorted, one part for each split."""
        if self.stage.shuffles:
            raise TypeError("call `reduce` or `sort` before `write`")
        return self._end_stage().write(separator, terminator)

    def _check_ungrouped(self, step: str) -> None:
        if self.stage.groups_by_first:
            raise TypeError(f"`{step}` cannot follow `group_by_first`")

    def _configure_shuffle(self, **settings: Any) -> Self:
        return replace(self, stage=replace(self.stage, shuffles=True, **settings))

    def _end_stage(self) -> Flow[Any]:
        return Flow(self.flow.source, [*self.flow.stages, self.stage])
