"""What each rank gives, which every rank can work out for itself."""

import numpy as np


def given_by(rank, shape, dtype=float):
    return np.random.default_rng(rank).integers(1, 5, shape).astype(dtype)


def given_by_all(team, shape, dtype=float):
    return np.stack([given_by(rank, shape, dtype) for rank in range(team.size)])


class OnlyDLPack:
    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)
