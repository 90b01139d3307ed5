"""Estimates the cycles of one run on Arm cores, for Ingot and for its peers, and prints Markdown tables.

All go through the same emulator and the same model of the core. Each one's outputs are checked first.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import executions
import runtimes
import workloads
from arm_tables import ARM_NN, INGOT, INGOT_F16, Cycles, core_table
from cores import CORES
from emulator import FOLDER
from estimate import estimate
from executions import Execution
from programs import ROOT
from workloads import Workload

ARM_CORES = ["neoverse-n1", "cortex-a55"]
ARM_PEERS = ["armnn", "litert", "onnxruntime"]
IN_F16 = ["mobilenet_v2", "resnet50"]
RELEASES = {(ARM_NN, "22.0.0"): "20.08, an old release"}  # It reports the version of its interface.
PROFILES = FOLDER / "profiles"


def contenders(workload: Workload, core: str, arguments: argparse.Namespace) -> Iterator[tuple[str, Execution]]:
    for precision in arguments.precisions:
        if precision == "f32" or workload.name in IN_F16:
            # Ingot chooses its kernels by the extensions alone, so one emulation serves both cores.
            execution = executions.by_ingot(arguments.ingot, CORES[ARM_CORES[0]], workload, precision, arguments.check)
            yield (INGOT if precision == "f32" else INGOT_F16), execution
    for name in arguments.peers:
        if runtimes.PEERS[name].file_of(workload):
            yield runtimes.PEERS[name].name, executions.by_peer(name, CORES[core], workload)


def cycles_of(workload: Workload, core: str, arguments: argparse.Namespace, notes: set[str]) -> Cycles:
    cycles = {}
    for name, execution in contenders(workload, core, arguments):
        if execution.counts is None:
            notes.add(f"{workload.name}: {name} {execution.problem[:200]}")
            continue
        notes.add(f"{name}: {RELEASES.get((name, execution.version), execution.version)}")
        result = estimate(CORES[core], execution.counts)
        cycles[name] = result.cycles()
        profile = PROFILES / core / f"{workload.name}-{''.join(filter(str.isalnum, name)).lower()}.txt"
        profile.parent.mkdir(parents=True, exist_ok=True)
        profile.write_text(result.report(top=15, width=300, listings=3) + "\n")
    return cycles


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench/run arm", description=__doc__)
    parser.add_argument("--ingot", type=Path, required=True, help="the program `ingot` for AArch64")
    parser.add_argument("--shared", type=Path, default=ROOT.parent / "shared/models", help="the shared models")
    parser.add_argument("--models", nargs="+", choices=[*workloads.SUITES, *workloads.MODELS], default=["f32", "8-bit"])
    parser.add_argument("--cores", nargs="+", choices=ARM_CORES, default=ARM_CORES)
    parser.add_argument("--peers", nargs="*", choices=ARM_PEERS, default=ARM_PEERS)
    parser.add_argument("--precisions", nargs="*", choices=["f32", "f16"], default=["f32", "f16"], help="Ingot's")
    parser.add_argument("--no-check", dest="check", action="store_false", help="saves half of Ingot's emulation")
    arguments = parser.parse_args()
    if not arguments.ingot.is_file():
        parser.error(f"there is no program {arguments.ingot}")
    arguments.ingot = executions.copy_of(arguments.ingot)
    return arguments


def main() -> None:
    arguments = parse_arguments()
    chosen = workloads.find_all(arguments.models, arguments.shared, ROOT / "build/bench/networks/models")
    notes = set() if arguments.check else {"Ingot's outputs were not checked"}
    for core in arguments.cores if chosen else []:
        by_model = {workload.name: cycles_of(workload, core, arguments, notes) for workload in chosen}
        print(core_table(core, by_model), flush=True)
    print("".join(f"- {note}\n" for note in sorted(notes)))
    print(f"Where the cycles go is in {PROFILES}")


if __name__ == "__main__":
    main()
