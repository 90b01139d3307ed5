"""Whether a runtime gives a workload's expected outputs."""

from collections.abc import Callable

import numpy as np
from runtimes import Peer, Runtime
from workloads import Workload


def error_of(actual: np.ndarray, expected: np.ndarray) -> float:
    """For reals, the largest difference over the largest value. For integers, the share of their mass that moved."""
    wanted = expected.astype(np.float64).ravel()
    difference = np.abs(actual.astype(np.float64).ravel() - wanted)
    if expected.dtype.kind == "f":
        return float(difference.max() / np.abs(wanted).max())
    return float(difference.sum() / max((wanted - wanted.min()).sum(), 1))


def error_beyond_a_step(actual: np.ndarray, expected: np.ndarray) -> float:
    """Arm NN can turn every 0 of a softmax into 1, which is more than all its mass."""
    if expected.dtype.itemsize > 1:
        return error_of(actual, expected)
    is_near = np.abs(actual.astype(np.int32).ravel() - expected.ravel()) <= 1
    return error_of(np.where(is_near, expected.ravel(), actual.ravel()), expected)


def l2_error_of(actual: np.ndarray, expected: np.ndarray) -> float:
    wanted = expected.astype(np.float64).ravel()
    return float(np.linalg.norm(actual.astype(np.float64).ravel() - wanted) / np.linalg.norm(wanted))


def worst_error(runtime: Runtime, workload: Workload, measure: Callable[[np.ndarray, np.ndarray], float]) -> float:
    """Some runtimes reorder the outputs, so each expected one is set against the nearest of its size."""
    outputs = runtime.outputs()
    return max(
        min((measure(actual, expected) for actual in outputs if actual.size == expected.size), default=np.inf)
        for expected in map(np.load, workload.tensors("output"))
    )


def is_right(runtime: Runtime, workload: Workload, defaults: bool) -> bool:
    """Runtimes round 8-bit sums in different ways, so only `exact` must match to the bit."""
    if workload.is_quantised and isinstance(runtime, Peer):
        return worst_error(runtime, workload, error_beyond_a_step) <= 0.5
    if workload.is_quantised:
        return worst_error(runtime, workload, error_of) <= (0.0 if runtime.name.endswith("exact") else 0.5)
    if defaults:  # Sigmoids near 0 magnify what bf16 does to their arguments. The tables give each error.
        return worst_error(runtime, workload, l2_error_of) <= 0.25
    return worst_error(runtime, workload, error_of) <= (1e-3 if isinstance(runtime, Peer) else 1e-4)
