"""Times whole networks in Ingot and in its peers, prints Markdown tables, and draws a chart.

The contenders alternate in short rounds, because a machine's speed drifts. Each one's outputs are checked first.
"""

import argparse
import contextlib
import os
import platform
import re
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import results
import runtimes
import workloads
from programs import ROOT, Builder
from runtimes import Peer, Runtime
from workloads import Workload

MINIMUM_ROUNDS = 7
STARTS = 9  # A virtual machine may take the first few to back its pages.
# Thread pools spin for a while after a run, and would take cores from the next contender.
SETTLE_SECONDS = 0.1


def error_of(actual: np.ndarray, expected: np.ndarray) -> float:
    """For reals, the largest difference over the largest value. For integers, the share of their mass that moved."""
    wanted = expected.astype(np.float64).ravel()
    difference = np.abs(actual.astype(np.float64).ravel() - wanted)
    if expected.dtype.kind == "f":
        return float(difference.max() / np.abs(wanted).max())
    return float(difference.sum() / max((wanted - wanted.min()).sum(), 1))


def is_right(runtime: Runtime, workload: Workload) -> bool:
    """Runtimes round 8-bit sums in different ways, so only `exact` must match to the bit. Some reorder the outputs."""
    if workload.is_quantised:
        tolerance = 0.0 if runtime.name.endswith("exact") else 0.5
    else:
        tolerance = 1e-3 if isinstance(runtime, Peer) else 1e-4
    outputs = runtime.outputs()
    return all(
        any(actual.size == expected.size and error_of(actual, expected) <= tolerance for actual in outputs)
        for expected in map(np.load, workload.tensors("output"))
    )


def time_rounds(contenders: list[Runtime], threads: int, arguments: argparse.Namespace) -> dict[str, list[float]]:
    """Each contender's seconds for one run, in each round."""
    runs = {
        runtime.name: max(1, round(arguments.round_seconds / max(runtime.seconds(1), 1e-6))) for runtime in contenders
    }
    times: dict[str, list[float]] = {runtime.name: [] for runtime in contenders}
    for index in range(arguments.rounds):
        first = index % len(contenders)
        for runtime in contenders[first:] + contenders[:first]:
            if threads > 1:
                time.sleep(SETTLE_SECONDS)
            # The others have evicted its weights from the caches. `ingot bench` warms up by itself.
            if runs[runtime.name] > 1 and not isinstance(runtime, runtimes.Dynamic):
                runtime.seconds(1)
            times[runtime.name].append(runtime.seconds(runs[runtime.name]))
    return times


class Comparison:
    def __init__(self, arguments: argparse.Namespace) -> None:
        self.arguments = arguments
        self.builder = Builder(arguments.ingot, arguments.folder / "programs" / arguments.march, arguments.march)
        self.peers: list[type[Peer]] = []
        for peer in map(runtimes.PEERS.__getitem__, arguments.peers):
            try:
                print(f"- {peer.name} {peer.version()}")
                self.peers.append(peer)
            except ModuleNotFoundError as error:
                print(f"- {peer.name} is missing: {error}")

    def roundings(self, workload: Workload) -> list[str]:
        return list(self.arguments.roundings) if workload.is_quantised else ["exact"]

    def build(self, chosen: list[Workload]) -> None:
        jobs = [(workload, rounding) for workload in chosen for rounding in self.roundings(workload)]
        with ThreadPoolExecutor(int(os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL", "1"))) as pool:
            list(pool.map(lambda job: self.builder.build(*job), jobs))

    def compiled(self, name: str, workload: Workload, rounding: str, threads: int) -> runtimes.Compiled:
        return runtimes.Compiled(name, self.builder.program(workload, rounding), workload, threads)

    def speeds(self, workload: Workload, threads: int) -> dict[str, list[float]]:
        contenders: list[Runtime] = []
        with contextlib.ExitStack() as stack:
            for rounding in self.roundings(workload):
                suffix = ", exact" if workload.is_quantised and rounding == "exact" else ""
                if "fixed" in self.arguments.forms:
                    served = self.compiled(f"Network{suffix}", workload, rounding, threads)
                    contenders.append(stack.enter_context(contextlib.closing(served)))
                if "dynamic" in self.arguments.forms:
                    name = f"DynamicNetwork{suffix}"
                    contenders.append(runtimes.Dynamic(name, self.arguments.ingot, workload, threads, rounding))
            for runtime in contenders:
                if not is_right(runtime, workload):
                    sys.exit(f"{runtime.name} is wrong on {workload.name}")
            for peer in self.peers:
                if not peer.file_of(workload):
                    continue
                call_seconds = peer(workloads.one_operation(self.arguments.folder / "models"), threads).seconds(1000)
                if is_right(runtime := peer(workload, threads, call_seconds), workload):
                    contenders.append(runtime)
                else:
                    print(f"- {peer.name} is wrong on {workload.name}, and is left out")
            return time_rounds(contenders, threads, self.arguments)

    def first_results(self, workload: Workload) -> dict[str, tuple[float, int]]:
        """The median of several starts on one thread."""

        def ours(workload: Workload, threads: int) -> tuple[float, int]:
            with contextlib.closing(self.compiled("", workload, self.roundings(workload)[0], threads)) as served:
                return served.first_result

        starts: dict[str, Callable[[Workload, int], tuple[float, int]]] = {"Network": ours}
        starts |= {peer.name: peer.first_result for peer in self.peers if peer.file_of(workload)}
        return {name: sorted(start(workload, 1) for _ in range(STARTS))[STARTS // 2] for name, start in starts.items()}


def processor_name() -> str:
    found = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return found[1] if found else platform.machine()


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench/run networks", description=__doc__)
    parser.add_argument("--ingot", type=Path, required=True, help="the program `ingot`")
    parser.add_argument("--folder", type=Path, required=True, help="for models, programs, results.json and speed.svg")
    parser.add_argument("--shared", type=Path, default=ROOT.parent / "shared/models", help="the shared models")
    parser.add_argument("--models", nargs="*", choices=[*workloads.SUITES, *workloads.MODELS], default=workloads.MODELS)
    parser.add_argument("--peers", nargs="+", choices=runtimes.PEERS, default=list(runtimes.PEERS))
    parser.add_argument("--forms", nargs="+", choices=["fixed", "dynamic"], default=["fixed", "dynamic"])
    parser.add_argument("--march", default="native", help="what the fixed form is compiled for")
    parser.add_argument("--roundings", nargs="+", choices=["fast", "exact"], default=["fast", "exact"])
    parser.add_argument("--measure", nargs="*", choices=["speed", "start"], default=["speed", "start"])
    parser.add_argument("--threads", nargs="+", type=int, default=[1, 2])
    parser.add_argument("--rounds", type=int, default=11)
    parser.add_argument("--round-seconds", type=float, default=0.15)
    arguments = parser.parse_args()
    if arguments.rounds < MINIMUM_ROUNDS or min(arguments.threads) < 1:
        parser.error(f"there must be at least {MINIMUM_ROUNDS} rounds and one thread")
    arguments.ingot, arguments.folder = arguments.ingot.resolve(), arguments.folder.resolve()
    return arguments


def main() -> None:
    arguments = parse_arguments()
    print(f"{processor_name()}, batch 1\n")
    comparison = Comparison(arguments)
    chosen = []
    for name in dict.fromkeys(name for key in arguments.models for name in workloads.SUITES.get(key, [key])):
        if workload := workloads.find(name, arguments.shared, arguments.folder / "models"):
            chosen.append(workload)
        else:
            print(f"- {name} is left out, as {arguments.shared} does not hold it")
    if "fixed" in arguments.forms:
        comparison.build(chosen)

    arguments.folder.mkdir(parents=True, exist_ok=True)
    path = arguments.folder / "results.json"
    known = {(result.model, result.threads): result for result in results.load(path)}
    for workload in chosen:
        for threads in arguments.threads:
            result = known.setdefault((workload.name, threads), results.Result(workload.name, threads))
            if "speed" in arguments.measure:
                result.seconds = comparison.speeds(workload, threads)
            if "start" in arguments.measure and "fixed" in arguments.forms and threads == 1:
                result.first_result = comparison.first_results(workload)
            results.save(path, list(known.values()))
    names = [workload.name for workload in chosen] or workloads.MODELS
    print(f"\n{results.tables([result for result in known.values() if result.model in names])}")
    (arguments.folder / "speed.svg").write_text(results.chart(list(known.values())))
    print(f"The chart of all results so far is {arguments.folder / 'speed.svg'}")


if __name__ == "__main__":
    main()
