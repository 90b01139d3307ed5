"""Checks the method of `bench/run arm` on a Zen 3, where the same programs can be both estimated and timed."""

import argparse
import resource
import statistics
import subprocess
from pathlib import Path

import executions
import runtimes
import workloads
from cores import CORES
from emulator import compiled
from estimate import estimate
from executions import Execution
from programs import ROOT
from results import number, table
from workloads import Workload

CORE = CORES["znver3"]
MODELS = ["resnet8_f32", "vww_f32", "blazeface_f16", "yunet_f32", "mobilenet_v2"]
MODELS += ["resnet8_i8", "kws_i8", "mobilenet_v2_i8", "mobilenet_v1_025_u8"]
ROUNDS, ROUND_SECONDS = 3, 0.8


def contenders(ingot: Path, workload: Workload) -> list[tuple[runtimes.Runtime, Execution]]:
    """Ingot and one peer."""
    name = "litert" if workload.file("tflite") else "onnxruntime"
    ours = runtimes.Dynamic("Ingot", [ingot], workload, 1, ["--rounding=fast"])
    return [
        (ours, executions.by_ingot(ingot, CORE, workload, "f32", check=False)),
        (runtimes.PEERS[name](workload, 1), executions.by_peer(name, CORE, workload)),
    ]


def processor_seconds(runtime: runtimes.Runtime, runs: int) -> float:
    def used() -> float:
        usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
        return sum(usage.ru_utime + usage.ru_stime for usage in usages)

    before = used()
    runtime.seconds(runs)
    return used() - before


def seconds_of_a_run(runtime: runtimes.Runtime) -> float:
    """In processor time, which leaves out the turns of other processes, and less the cost of starting."""
    runs = round(ROUND_SECONDS / runtime.seconds(9)) + 1
    rounds = [processor_seconds(runtime, runs + 1) - processor_seconds(runtime, 1) for _ in range(ROUNDS)]
    return statistics.median(rounds) / runs


def row(ingot: Path, workload: Workload) -> list[str]:
    both = contenders(ingot, workload)
    rate = float(subprocess.check_output([compiled("clock_rate.cpp", "clock_rate")]))
    cells, shares = [workload.name, both[1][0].name], []
    for runtime, execution in both:
        if execution.counts is None:
            raise SystemExit(f"{workload.name}: {runtime.name} {execution.problem}")
        timed = seconds_of_a_run(runtime) * rate
        shares.append(estimate(CORE, execution.counts).cycles() / timed)
        cells += [number(timed / 1e6), f"{shares[-1] - 1:+.0%}"]
    return [*cells, f"{shares[1] / shares[0] - 1:+.0%}"]


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/run arm-method", description=__doc__)
    parser.add_argument("--ingot", type=Path, required=True, help="the program `ingot` for this machine")
    parser.add_argument("--shared", type=Path, default=ROOT.parent / "shared/models", help="the shared models")
    parser.add_argument("--models", nargs="+", choices=[*workloads.SUITES, *workloads.MODELS], default=MODELS)
    arguments = parser.parse_args()
    if f"-march={CORE.name} " not in subprocess.getoutput("g++ -march=native -### -E -x c++ /dev/null").replace(
        '"', ""
    ):
        parser.error("this processor is no Zen 3")
    ingot = executions.copy_of(arguments.ingot)
    chosen = workloads.find_all(arguments.models, arguments.shared, ROOT / "build/bench/networks/models")
    header = ["Model", "Peer", "Ingot, timed", "Error", "Peer, timed", "Error", "Error of the speed-up"]
    print("Millions of cycles, and how far the estimate is above that\n")
    print(table(header, [row(ingot, workload) for workload in chosen]))


if __name__ == "__main__":
    main()
