"""Give each frame a view of its neighbours.

The functions take many utterances at once: utterance u is `frames[offsets[u]:offsets[u + 1]]`. No frame sees another
utterance; past either end, the first or last frame repeats.
"""

import numpy as np

from asrcore.jit import kernel

_SLOPE = np.array([-2, -1, 0, 1, 2]) / 10
_DIFFERENCES = np.stack([np.pad(_SLOPE, 2), np.convolve(_SLOPE, _SLOPE)]).astype(np.float32)
_CHUNK = 2048  # spliced frames that stay in the cache


def add_differences(frames: np.ndarray, offsets: np.ndarray, columns: int) -> np.ndarray:
    """Append first and second differences of the first `columns` columns: (T, S) -> (T, S + 2 * columns).

    The first is the regression slope d[t] = sum_k k x[t + k] / 10 for k in -2..2; the second is that filter twice.
    """
    frames, offsets = _checked(frames, offsets)
    if not 0 <= columns <= frames.shape[1]:
        raise ValueError(f"cannot take differences of {columns} of {frames.shape[1]} columns")
    result = np.empty((len(frames), frames.shape[1] + 2 * columns), np.float32)
    _add_differences(frames, offsets, columns, result)
    return result


def splice(frames: np.ndarray, offsets: np.ndarray, context: int) -> np.ndarray:
    """Set frames t - context to t + context side by side: (T, S) -> (T, S * (2 * context + 1))."""
    frames, offsets = _checked(frames, offsets)
    result = np.empty((len(frames), frames.shape[1] * (2 * context + 1)), np.float32)
    _splice(frames, offsets, context, 0, result)
    return result


def project(frames: np.ndarray, offsets: np.ndarray, projection: np.ndarray) -> np.ndarray:
    """`splice(...) @ projection.T`, a chunk at a time. projection: (D, S * (2 * context + 1))."""
    frames, offsets = _checked(frames, offsets)
    context = projection.shape[1] // frames.shape[1] // 2
    result = np.empty((len(frames), len(projection)), np.float32)
    room = np.empty((min(_CHUNK, len(frames)), frames.shape[1] * (2 * context + 1)), np.float32)
    for start in range(0, len(frames), _CHUNK):
        spliced = room[: len(frames) - start]
        _splice(frames, offsets, context, start, spliced)
        np.matmul(spliced, projection.T, out=result[start : start + _CHUNK])
    return result


def _checked(frames: np.ndarray, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    offsets = np.ascontiguousarray(offsets, np.int64)
    if offsets[0] != 0 or offsets[-1] != len(frames) or (offsets[1:] < offsets[:-1]).any():
        raise ValueError("offsets must rise from 0 to the number of frames")
    return np.ascontiguousarray(frames, np.float32), offsets


@kernel
def _add_differences(frames: np.ndarray, offsets: np.ndarray, columns: int, result: np.ndarray) -> None:
    width = frames.shape[1]
    for u in range(len(offsets) - 1):
        first, last = offsets[u], offsets[u + 1] - 1
        for t in range(first, last + 1):
            for d in range(width):
                result[t, d] = frames[t, d]
            for d in range(columns):
                slope = curvature = np.float32(0)
                for k in range(9):
                    value = frames[min(max(t + k - 4, first), last), d]
                    slope += _DIFFERENCES[0, k] * value
                    curvature += _DIFFERENCES[1, k] * value
                result[t, width + d] = slope
                result[t, width + columns + d] = curvature


@kernel
def _splice(frames: np.ndarray, offsets: np.ndarray, context: int, start: int, result: np.ndarray) -> None:
    """Fill `result` with the spliced frames from `start` on."""
    width = frames.shape[1]
    for u in range(len(offsets) - 1):
        first, last = offsets[u], offsets[u + 1] - 1
        for t in range(max(first, start), min(last + 1, start + len(result))):
            row = result[t - start]
            if first + context <= t <= last - context:  # the neighbours lie side by side already
                for k in range(len(row)):
                    row[k] = frames.flat[np.uint64((t - context) * width + k)]  # unsigned: no test for a negative index
            else:
                for k in range(2 * context + 1):
                    for d in range(width):
                        row[k * width + d] = frames[min(max(t + k - context, first), last), d]
