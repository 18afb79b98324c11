"""A trace is what a token carries of one position's ranking. Traces add up to a learner's sums.

Its signed bytes are the features, then the logs of the factor, of the expected reward, and of what
the position is expected to gain over one list for all.
"""

import math
import zlib
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from experiments.engine.policies.base import Floats
from experiments.engine.relevance.features import FEATURES

TRACE_BYTES = FEATURES + 3
STEP = 1 / 16  # of each byte
FACTOR, EXPECTED, GAIN = range(FEATURES, TRACE_BYTES)
EXPECTED_SHIFT = 7.0  # so that a byte spans rewards from 3e-7 to 2.5
GROUPS = np.array([0, 1, 2, 3, 4, 5, 5, 6, 6, 6, 7])  # positions that share a click rate

# Sums are [group, row, term]. The terms are the features, the log factor and 1.
TERMS = FEATURES + 2
ONE = TERMS - 1
CLICKS, TOTALS = TERMS, TERMS + 1  # the rows after the terms' products
SHAPE = (int(GROUPS[-1]) + 1, TERMS + 2, TERMS)


def encode(values: Floats) -> NDArray[np.int8]:
    """The last axis has a value for each byte."""
    steps = values * (1 / STEP)
    steps[..., EXPECTED] += EXPECTED_SHIFT / STEP
    np.minimum(np.maximum(steps, -127.0, out=steps), 127.0, out=steps)
    return np.rint(steps, out=steps).astype(np.int8)


def exposure(trace: bytes) -> float:
    """The factor: how many ordinary views this one is worth."""
    return math.exp(((trace[FACTOR] ^ 128) - 128) * STEP) if len(trace) == TRACE_BYTES else 1.0


def summarise(
    traces: Sequence[bytes], positions: ArrayLike, views: ArrayLike, clicks: ArrayLike
) -> bytes:
    whole = np.array([len(trace) == TRACE_BYTES for trace in traces], bool)
    joined = b"".join([trace for trace in traces if len(trace) == TRACE_BYTES])
    rows = np.frombuffer(joined, np.int8).reshape(-1, TRACE_BYTES)
    sums = add_up(rows, *(np.asarray(column)[whole] for column in (positions, views, clicks)))
    return zlib.compress(sums.astype("<f4").tobytes(), 1)


def add_up(
    rows: NDArray[np.int8], positions: ArrayLike, views: ArrayLike, clicks: ArrayLike
) -> Floats:
    values = rows * STEP
    expected = np.exp(values[:, EXPECTED] - EXPECTED_SHIFT) * views
    terms = values[:, :TERMS].copy()
    terms[:, ONE] = 1.0
    groups = GROUPS.take(np.asarray(positions, np.intp), mode="clip")
    sums = np.zeros(SHAPE)
    for group in np.flatnonzero(np.bincount(groups)):
        here = groups == group
        own, weights = terms[here], expected[here]
        sums[group, :TERMS] = (own.T * weights) @ own
        sums[group, CLICKS] = np.asarray(clicks)[here] @ own
        sums[group, TOTALS, 0] = weights @ np.exp(-values[here, GAIN])
    return sums


def unpacked(sums: bytes) -> Floats:
    return np.frombuffer(zlib.decompress(sums), "<f4").reshape(SHAPE).astype(np.float64)
