"""Seeds the random generators that code uses without a seed, in the same way for the reference and a submission."""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import numpy as np
import numpy.random.bit_generator

_entropy = random.Random()
_original_seed = random.Random.seed


def take_over() -> None:
    """Patches NumPy and `random`, so that `seed` also decides every generator that is made without a seed."""
    vars(np.random.bit_generator)["randbits"] = _entropy.getrandbits
    type.__setattr__(
        random.Random,
        "seed",
        lambda self, a=None, version=2: _original_seed(self, _entropy.getrandbits(64) if a is None else a, version),
    )


def seed(number: int) -> None:
    _entropy.seed(number)
    random.seed(number)
    np.random.seed(number)


@contextmanager
def seeded(number: int) -> Iterator[None]:
    """Takes over and seeds the generators for one block only, so that the grader's own stay unpredictable."""
    randbits, seed_method = vars(np.random.bit_generator)["randbits"], random.Random.seed
    take_over()
    seed(number)
    try:
        yield
    finally:
        vars(np.random.bit_generator)["randbits"] = randbits
        type.__setattr__(random.Random, "seed", seed_method)


def has_drawn(number: int) -> bool:
    """Whether any of the generators has been used since it was given this seed."""
    return (_entropy.random(), random.random(), np.random.random()) != _first_draws(number)


@cache
def _first_draws(number: int) -> tuple[float, float, float]:
    return (first := random.Random(number).random()), first, np.random.RandomState(number).random()
