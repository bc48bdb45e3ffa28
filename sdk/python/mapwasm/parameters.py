"""Makes a function the job, and its arguments the job's -D parameters."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, get_args, get_origin, get_type_hints

from .flow import Job


@dataclass(frozen=True)
class Parameter:
    name: str
    convert: Any
    help: str
    default: Any

    @property
    def default_text(self) -> str | None:
        return None if self.default is inspect.Parameter.empty else str(self.default)

    def parse(self, text: str) -> Any:
        if text == self.default_text:
            return self.default
        try:
            if self.convert is bool:
                return {"true": True, "false": False}[text.lower()]
            return self.convert(text)
        except KeyError, TypeError, ValueError:
            kind = self.convert.__name__
            raise ValueError(f"-D {self.name}={text} is not a valid {kind}") from None


@dataclass(frozen=True)
class Definition:
    build: Callable[..., Job]
    parameters: list[Parameter]


def job(build: Callable[..., Job]) -> Definition:
    """Marks the function that describes the job. It runs once in every instance.

    An argument's type is called on the text of its -D. Help goes in `Annotated[int, "help"]`.
    """
    hints = get_type_hints(build, include_extras=True)

    def declare_parameter(argument: inspect.Parameter) -> Parameter:
        hint = hints.get(argument.name, str)
        convert, *help_texts = get_args(hint) if get_origin(hint) is Annotated else (hint,)
        return Parameter(argument.name, convert, " ".join(map(str, help_texts)), argument.default)

    return Definition(
        build, list(map(declare_parameter, inspect.signature(build).parameters.values()))
    )
