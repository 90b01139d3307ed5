"""Sentences a second from two request threads: the example `embed` beside ONNX Runtime, on mixed lengths."""

import argparse
import statistics
import subprocess
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeAlias

import numpy as np
import onnxruntime
from numpy.typing import NDArray

Ids: TypeAlias = NDArray[np.int64]
Embeddings = list[NDArray[np.float32]]
THREADS = 2


def with_ingot(server: "subprocess.Popen[str]", sentences: list[Ids]) -> Embeddings:
    """The time includes the pipes, and the printing and parsing of the numbers."""
    assert server.stdin and server.stdout
    server.stdin.write("".join(" ".join(map(str, ids.tolist())) + "\n" for ids in sentences))
    server.stdin.flush()
    answers = [server.stdout.readline().split() for _ in sentences]
    return [np.array(words[1:], np.float32) for words in sorted(answers, key=lambda words: int(words[0]))]


def with_onnxruntime(session: onnxruntime.InferenceSession, ids: Ids) -> NDArray[np.float32]:
    """It runs each sentence at its exact length, and releases Python's lock meanwhile."""
    row = ids[None]
    feed = {"input_ids": row, "attention_mask": np.ones_like(row), "token_type_ids": np.zeros_like(row)}
    total = session.run(None, feed)[0][0].sum(axis=0)
    return np.asarray(total / np.linalg.norm(total), np.float32)


def timed(work: Callable[[], Embeddings]) -> tuple[float, Embeddings]:
    start = time.perf_counter()
    result = work()
    return len(result) / (time.perf_counter() - start), result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program")
    parser.add_argument("model")
    parser.add_argument("--rounds", type=int, default=9)
    arguments = parser.parse_args()

    # Lengths are even on a logarithmic scale. A round's requests fit a pipe's buffer, so writing never waits.
    random = np.random.default_rng(1)
    lengths = np.exp(random.uniform(np.log(6), np.log(129), 80)).astype(int)
    sentences = [np.array([101, *random.integers(1000, 30000, length - 2), 102], np.int64) for length in lengths]

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(arguments.model, options, providers=["CPUExecutionProvider"])
    command = [arguments.program, "--model", arguments.model, "--threads", str(THREADS)]
    pipe = subprocess.PIPE
    rates = []
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) as server, ThreadPoolExecutor(THREADS) as pool:
        for _ in range(1 + arguments.rounds):
            ours, actual = timed(lambda: with_ingot(server, sentences))
            theirs, expected = timed(lambda: list(pool.map(lambda ids: with_onnxruntime(session, ids), sentences)))
            np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-5)
            rates.append((ours, theirs))
    del rates[0]
    ratios = [ours / theirs for ours, theirs in rates]
    ours, theirs = map(statistics.median, zip(*rates, strict=True))
    print(f"{len(lengths)} sentences of {min(lengths)} to {max(lengths)} tokens, {np.mean(lengths):.1f} on average")
    print(f"Sentences a second: Ingot {ours:.0f}, ONNX Runtime {onnxruntime.__version__} {theirs:.0f}")
    print(f"Ratio: {statistics.median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f} in {len(ratios)} rounds)")


if __name__ == "__main__":
    main()
