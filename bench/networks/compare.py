"""Times whole networks in Ingot and in its peers, prints Markdown tables, and draws a chart.

The contenders alternate in short rounds, because a machine's speed drifts. Each one's outputs are checked first.
"""

import argparse
import contextlib
import itertools
import os
import platform
import re
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import results
import runtimes
import workloads
from accuracy import is_right, l2_error_of, worst_error
from programs import ROOT, Builder
from runtimes import Peer, Runtime
from workloads import Workload

MINIMUM_ROUNDS = 7
STARTS = 9  # A virtual machine may take the first few to back its pages.
# Thread pools spin for a while after a run, and would take cores from the next contender.
SETTLE_SECONDS = 0.1
# Ingot's precision against peers that are held to the same, and against peers that choose their own.
PRECISIONS = {"same": "f32", "defaults": "f16" if runtimes.IS_ARM else "bf16"}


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
        if not workload.is_quantised:
            return ["exact"]
        return ["fast"] if workload.file("onnx") else list(self.arguments.roundings)  # ONNX has only the one.

    def comparisons(self, workload: Workload) -> list[str]:
        """A TFLite model in 8 bits has no floats whose precision a peer could lower."""
        has_floats = not workload.is_quantised or workload.file("onnx")
        return [name for name in self.arguments.comparisons if has_floats or name == "same"]

    def build(self, chosen: list[Workload]) -> None:
        jobs = [
            (workload, rounding, PRECISIONS[comparison])
            for workload in chosen
            for rounding in self.roundings(workload)
            for comparison in self.comparisons(workload)
        ]
        with ThreadPoolExecutor(int(os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL", "1"))) as pool:
            list(pool.map(lambda job: self.builder.build(*job), jobs))

    def compiled(self, name: str, workload: Workload, rounding: str, precision: str, threads: int) -> runtimes.Compiled:
        return runtimes.Compiled(name, self.builder.program(workload, rounding, precision), workload, threads)

    def measure_speeds(self, workload: Workload, result: results.Result) -> None:
        threads, precision, defaults = result.threads, PRECISIONS[result.comparison], result.comparison == "defaults"
        contenders: list[Runtime] = []
        with contextlib.ExitStack() as stack:
            for rounding in self.roundings(workload):
                suffix = ", exact" if workload.is_quantised and rounding == "exact" else ""
                if "fixed" in self.arguments.forms:
                    served = self.compiled(f"Network{suffix}", workload, rounding, precision, threads)
                    contenders.append(stack.enter_context(contextlib.closing(served)))
                if "dynamic" in self.arguments.forms:
                    name, options = f"DynamicNetwork{suffix}", [f"--rounding={rounding}", f"--precision={precision}"]
                    contenders.append(runtimes.Dynamic(name, [self.arguments.ingot], workload, threads, options))
            for runtime in contenders:
                if not is_right(runtime, workload, defaults):
                    sys.exit(f"{runtime.name} is wrong on {workload.name}")
            for peer in self.peers:
                if not peer.file_of(workload):
                    continue
                call_seconds = peer(workloads.one_operation(self.arguments.folder / "models"), threads).seconds(1000)
                try:
                    runtime = peer(workload, threads, call_seconds, defaults)
                except runtimes.UnreadableModel as error:
                    print(f"- {peer.name} cannot read {workload.name}: {error}")
                    continue
                if is_right(runtime, workload, defaults):
                    contenders.append(runtime)
                else:
                    print(f"- {peer.name} is wrong on {workload.name}, and is left out")
            if defaults:
                result.errors = {runtime.name: worst_error(runtime, workload, l2_error_of) for runtime in contenders}
            result.seconds = time_rounds(contenders, threads, self.arguments)

    def first_results(self, workload: Workload) -> dict[str, tuple[float, int]]:
        """The median of several starts on one thread."""

        def ours(workload: Workload, threads: int) -> tuple[float, int]:
            served = self.compiled("", workload, self.roundings(workload)[0], "f32", threads)
            with contextlib.closing(served):
                return served.first_result

        starts: dict[str, Callable[[Workload, int], tuple[float, int]]] = {"Network": ours}
        starts |= {peer.name: peer.first_result for peer in self.peers if peer.reads(workload)}
        return {name: sorted(start(workload, 1) for _ in range(STARTS))[STARTS // 2] for name, start in starts.items()}


def processor_name() -> str:
    found = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return found[1] if found else platform.machine()


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench/run networks", description=__doc__)
    parser.add_argument("--ingot", type=Path, required=True, help="the program `ingot`")
    parser.add_argument("--folder", type=Path, required=True, help="for models, programs, results.json and speed.svg")
    parser.add_argument("--shared", type=Path, default=ROOT.parent / "shared/models", help="the shared models")
    parser.add_argument("--models", nargs="*", choices=[*workloads.SUITES, *workloads.MODELS], default=workloads.USUAL)
    parser.add_argument("--peers", nargs="+", choices=runtimes.PEERS, default=runtimes.USUAL_PEERS)
    parser.add_argument("--comparisons", nargs="+", choices=PRECISIONS, default=list(PRECISIONS))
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
    chosen = workloads.find_all(arguments.models, arguments.shared, arguments.folder / "models")
    if "fixed" in arguments.forms:
        comparison.build(chosen)

    arguments.folder.mkdir(parents=True, exist_ok=True)
    path = arguments.folder / "results.json"
    known = {(result.model, result.threads, result.comparison): result for result in results.load(path)}
    for workload in chosen:
        for threads, name in itertools.product(arguments.threads, comparison.comparisons(workload)):
            result = known.setdefault((workload.name, threads, name), results.Result(workload.name, threads, name))
            if "speed" in arguments.measure:
                comparison.measure_speeds(workload, result)
            if "start" in arguments.measure and "fixed" in arguments.forms and (threads, name) == (1, "same"):
                result.first_result = comparison.first_results(workload)
            results.save(path, list(known.values()))
    names = [workload.name for workload in chosen] or workloads.MODELS
    print(f"\n{results.tables([result for result in known.values() if result.model in names])}")
    (arguments.folder / "speed.svg").write_text(results.chart(list(known.values())))
    print(f"The chart of all results so far is {arguments.folder / 'speed.svg'}")


if __name__ == "__main__":
    main()
