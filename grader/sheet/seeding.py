"""Seeds the random generators that code uses without naming a seed, alike for the reference and for a submission."""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import numpy as np
import numpy.random.bit_generator

_entropy = random.Random()
_seed_one = random.Random.seed


def take_over() -> None:
    """From now on, a generator that is made without a seed gets one that `seed` decides."""
    vars(np.random.bit_generator)["randbits"] = _entropy.getrandbits
    type.__setattr__(
        random.Random,
        "seed",
        lambda self, a=None, version=2: _seed_one(self, _entropy.getrandbits(64) if a is None else a, version),
    )


def seed(number: int) -> None:
    _entropy.seed(number)
    random.seed(number)
    np.random.seed(number)


@contextmanager
def seeded(number: int) -> Iterator[None]:
    """For the harness, whose other generators stay unpredictable."""
    randbits, seed_one = vars(np.random.bit_generator)["randbits"], random.Random.seed
    take_over()
    seed(number)
    try:
        yield
    finally:
        vars(np.random.bit_generator)["randbits"] = randbits
        type.__setattr__(random.Random, "seed", seed_one)


def has_drawn(number: int) -> bool:
    """Whether any of the generators has been used since it was given this seed."""
    return (_entropy.random(), random.random(), np.random.random()) != _first_draws(number)


@cache
def _first_draws(number: int) -> tuple[float, float, float]:
    return (first := random.Random(number).random()), first, np.random.RandomState(number).random()
