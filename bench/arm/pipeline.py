"""The cycles of one trip round a loop, by llvm-mca's model of a core's pipeline. Every load hits the first cache."""

import contextlib
import hashlib
import re
import sqlite3
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

from cores import Architecture, Core
from emulator import FOLDER

# A loop is repeated for about so many instructions, against which filling the pipeline counts for little.
SIMULATED_INSTRUCTIONS = 4096
# llvm-mca charges a call 100 cycles for the callee, which here follows it in the body.
CALLS_AS_JUMPS = {"bl": "b", "blr": "br", "callq": "jmpq"}
# LLVM's models lack these too, but they are too rare on one thread to be worth a warning.
ATOMICS = ("cas", "swp", "ldadd", "ldclr", "ldeor", "ldset")


def disassemble(architecture: Architecture, instructions: list[str]) -> list[str]:
    """A trap goes between the instructions, since one may give several lines, or none.

    qemu ends an x86 block with the first bytes of an instruction that crosses a page, and these give no text.
    """
    separated = [architecture.trap, *(part for code in instructions for part in (code, architecture.trap))]
    source = "\n".join("[" + re.sub("(..)", r"0x\1 ", code) + "]" for code in separated)
    command = ["llvm-mc-19", "--disassemble", f"-triple={architecture.name}", *architecture.llvm_options]
    listing = subprocess.run(command, input=source, capture_output=True, text=True, check=False).stdout
    lines = [" ".join(re.split(r"//|\s# ", line)[0].split()) for line in listing.splitlines()]
    trap, *rest = [line for line in lines if line and line != ".text"]
    texts = [text.strip() for text in "\n".join(rest).split(trap)[:-1]]
    if len(texts) != len(instructions):
        raise SystemExit("llvm-mc could not disassemble the program")
    return texts


def without_call(text: str) -> str:
    mnemonic, _, operands = text.partition(" ")
    if mnemonic == "callq" and not operands.startswith("*"):
        return f"jmp {operands}"
    return f"{CALLS_AS_JUMPS.get(mnemonic, mnemonic)} {operands}"


def simulate(core: Core, bodies: list[list[str]], trips: int) -> list[float]:
    source = "".join("# LLVM-MCA-BEGIN\n" + "\n".join(body) + "\n# LLVM-MCA-END\n" for body in bodies)
    command = ["llvm-mca-19", f"-mtriple={core.architecture.name}", f"-mcpu={core.name}", f"-iterations={trips}"]
    command += ["-all-views=false", "-summary-view", "-skip-unsupported-instructions=any"]
    report = subprocess.run(command, input=source, capture_output=True, text=True, check=False)
    totals = re.findall(r"Total Cycles:\s*(\d+)", report.stdout)
    if len(totals) != len(bodies):
        raise SystemExit(f"llvm-mca failed:\n{report.stderr[-2000:]}")
    unknown = re.findall(r"(?:error: .*\n|note: instruction:)\s*(\S+)", report.stderr)
    if skipped := {mnemonic for mnemonic in unknown if not mnemonic.startswith(ATOMICS)}:
        print(f"{core.name} has no model of {', '.join(sorted(skipped))}, which cost nothing here", file=sys.stderr)
    return [max(int(total) / trips, len(body) / core.decode_width) for total, body in zip(totals, bodies, strict=True)]


def simulate_all(core: Core, bodies: dict[str, list[str]]) -> dict[str, float]:
    """Bodies of like length share one process."""
    distinct = list({instruction for body in bodies.values() for instruction in body})
    texts = dict(zip(distinct, map(without_call, disassemble(core.architecture, distinct)), strict=True))
    by_trips = defaultdict(list)
    for key, body in bodies.items():
        by_trips[max(2, SIMULATED_INSTRUCTIONS >> (len(body).bit_length() - 1))].append(key)
    cycles: dict[str, float] = {}
    for trips, keys in by_trips.items():
        listings = [[texts[instruction] for instruction in bodies[key]] for key in keys]
        cycles.update(zip(keys, simulate(core, listings, trips), strict=True))
    return cycles


def cycles_per_trip(core: Core, bodies: list[list[str]]) -> list[float]:
    """Results are kept on disk, by the core, the instructions' bytes and this file's text."""
    method = hashlib.sha256(Path(__file__).read_bytes()).hexdigest()
    keys = [hashlib.sha256(f"{method}{core.name}{core.decode_width}{body}".encode()).hexdigest() for body in bodies]
    FOLDER.mkdir(parents=True, exist_ok=True)
    with contextlib.closing(sqlite3.connect(FOLDER / "loops.sqlite", timeout=60)) as cache, cache:
        cache.execute("CREATE TABLE IF NOT EXISTS loops (key TEXT PRIMARY KEY, cycles REAL)")
        known = dict(row for key in keys for row in cache.execute("SELECT * FROM loops WHERE key = ?", [key]))
        if new := {key: body for key, body in zip(keys, bodies, strict=True) if key not in known}:
            known |= simulate_all(core, new)
            cache.executemany("INSERT OR REPLACE INTO loops VALUES (?, ?)", [(key, known[key]) for key in new])
    return [known[key] for key in keys]
