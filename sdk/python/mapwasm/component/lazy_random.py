"""Defers the seeding of the `random` module to its first use.

componentize-py seeds it in every instance. The host would take that for a job that holds random
state, and would stop sharing instances between splits and reducing a partition in parallel."""

import os
import random
from collections.abc import Callable
from typing import Any

SEED_SIZE = 32


class LazySeeder:
    def __init__(self, generator: random.Random) -> None:
        self.generator = generator
        # None once the generator has been used.
        self.unseeded_state: tuple[Any, ...] | None = generator.getstate()

    def seed(self, a: Any = None, version: int = 2) -> None:
        if a is None:
            self.unseeded_state = self.generator.getstate()
        else:
            self.generator.seed(a, version)

    def wrap(self, draw: Callable[..., Any]) -> Callable[..., Any]:
        def draw_seeded(*arguments: Any) -> Any:
            if self.unseeded_state is not None:
                # Also after an explicit seed, so that the host knows of the generator's state.
                entropy = os.urandom(SEED_SIZE)
                if self.generator.getstate() == self.unseeded_state:
                    self.generator.seed(entropy)
                self.unseeded_state = None
            return draw(*arguments)

        return draw_seeded


def install_lazy_seeder() -> None:
    """Must run before the job's modules import names from `random`."""
    generator: random.Random = vars(random)["_inst"]
    seeder = LazySeeder(generator)
    vars(random)["seed"] = seeder.seed
    # Every other function of the module draws through these two.
    for name in ("random", "getrandbits"):
        vars(random)[name] = vars(generator)[name] = seeder.wrap(getattr(generator, name))
