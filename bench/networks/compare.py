"""Times whole networks in Ingot and in its peers, and prints a Markdown table.

The contenders alternate in short rounds, because a machine's speed drifts. A result is the median, over the rounds, of
Ingot's time divided by a peer's. Each output is first checked against PyTorch in double precision.
"""

import argparse
import contextlib
import platform
import re
import statistics
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import runtimes
import workloads
from runtimes import Runtime
from workloads import Workload

TOLERANCE = 1e-4  # Of the largest logit.
ROUND_SECONDS = 0.2
MINIMUM_ROUNDS = 7
# Thread pools spin for a while after a run, and would take cores from the next contender.
SETTLE_SECONDS = 0.25


def check_output(runtime: Runtime, workload: Workload) -> None:
    error = np.abs(runtime.output().ravel() - workload.expected.ravel()).max() / np.abs(workload.expected).max()
    if not error <= TOLERANCE:
        sys.exit(f"{runtime.name} is wrong on {workload.name}: its logits are off by {error:.1e} of the largest")


def time_rounds(contenders: list[Runtime], rounds: int, threads: int) -> dict[str, list[float]]:
    """Each contender's seconds for one run, in each round."""
    runs = max(3, round(ROUND_SECONDS / max(contender.seconds(3) for contender in contenders)))
    times: dict[str, list[float]] = {contender.name: [] for contender in contenders}
    for index in range(rounds):
        first = index % len(contenders)
        for contender in contenders[first:] + contenders[:first]:
            if threads > 1:
                time.sleep(SETTLE_SECONDS)
            contender.seconds(1)  # The others have evicted its weights from the caches.
            times[contender.name].append(contender.seconds(runs))
    return times


def ratio_text(ours: list[float], theirs: list[float]) -> str:
    ratios = [our / their for our, their in zip(ours, theirs, strict=True)]
    return f"{statistics.median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})"


def print_row(cells: list[str]) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def processor_name() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    found = re.search(r"model name\s*: (.*)", cpuinfo.read_text()) if cpuinfo.exists() else None
    return found[1] if found else platform.machine()


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", type=Path, required=True, help="the folder that holds bench_resnet18 and so on")
    parser.add_argument("--models", nargs="+", choices=workloads.MODELS, default=workloads.MODELS)
    parser.add_argument("--peers", nargs="+", choices=runtimes.PEERS, default=list(runtimes.PEERS))
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=11)
    arguments = parser.parse_args()
    if arguments.rounds < MINIMUM_ROUNDS or arguments.threads < 1:
        parser.error(f"there must be at least {MINIMUM_ROUNDS} rounds and one thread")
    for model in arguments.models:
        if not (arguments.programs / f"bench_{model}").is_file():
            parser.error(f"{arguments.programs} does not hold bench_{model}; build that target first")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    threads = arguments.threads
    print(f"{processor_name()}, f32, batch 1, threads: {threads}, rounds: {arguments.rounds}\n")
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        call_seconds: dict[type[runtimes.Peer], float] = {}
        for key in arguments.peers:
            peer = runtimes.PEERS[key]
            try:
                one_operation = peer(workloads.one_operation(folder), threads)
            except ModuleNotFoundError as error:
                print(f"- {peer.name} is missing: {error}")
                continue
            call_seconds[peer] = one_operation.seconds(1000)
            print(f"- {peer.name} {one_operation.version}, less {call_seconds[peer] * 1e6:.1f} us for Python's call")
            del one_operation
        if not call_seconds:
            sys.exit("No peer is installed.")

        names = [peer.name for peer in call_seconds]
        header = ["Network", *(f"{name}, ms" for name in ["Ingot", *names])]
        header += [f"Ingot / {name}" for name in [*names, "fastest peer"]]
        print("\nRatios are the median of the rounds, with the lowest and highest. Below 1, Ingot is faster.\n")
        print_row(header)
        print_row(["---"] * len(header))
        for model in arguments.models:
            workload = workloads.seeded_network(model, folder)
            with contextlib.closing(runtimes.Ingot(arguments.programs / f"bench_{model}", workload, threads)) as ingot:
                contenders = [ingot, *(peer(workload, threads, cost) for peer, cost in call_seconds.items())]
                for contender in contenders:
                    check_output(contender, workload)
                times = time_rounds(contenders, arguments.rounds, threads)
            fastest = min(names, key=lambda name: statistics.median(times[name]))
            milliseconds = [f"{statistics.median(seconds) * 1e3:.2f}" for seconds in times.values()]
            print_row([model, *milliseconds, *(ratio_text(times["Ingot"], times[name]) for name in [*names, fastest])])


if __name__ == "__main__":
    main()
