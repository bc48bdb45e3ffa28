"""The benchmark cases. Importing a module registers its cases."""

from bench.case import CASES
from bench.cases import counting, examples, interfaces, sorting

__all__ = ["CASES", "counting", "examples", "interfaces", "sorting"]
