"""The eigenrays that a scenario's sound follows."""

from uwasim.propagation.eigenrays import Eigenrays
from uwasim.propagation.environment import Environment
from uwasim.propagation.search import find_eigenrays


def heard_eigenrays(environment: Environment) -> Eigenrays:
    return find_eigenrays(environment)
