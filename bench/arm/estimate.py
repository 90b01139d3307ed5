"""Estimates the cycles that a program's first thread takes on a core, by emulation, and shows where they go.

qemu counts what the program executes, and llvm-mca costs the hot loops. Caches and branch prediction are not modelled.
"""

import argparse
import dataclasses
import subprocess
import sys
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path

from cores import CORES, Core
from counts import Counts, Loop
from emulator import CROSS_LIBRARIES, Emulator, last_run
from pipeline import cycles_per_trip, disassemble
from symbols import address_of, symbol_of

# The loops that execute most are simulated, until they cover this share of the instructions or are this long in all.
HOT_SHARE = 0.995
HOT_LENGTH = 300_000
COLD_CYCLES_PER_INSTRUCTION = 1.0


@dataclass
class Estimate:
    core: Core
    instructions: int
    hot: list[tuple[Loop, float]]  # With the cycles of a trip; the costliest first.

    def cold_instructions(self) -> int:
        return self.instructions - sum(loop.trips * loop.length() for loop, _ in self.hot)

    def cycles(self) -> float:
        hot = sum(loop.trips * cycles for loop, cycles in self.hot)
        return hot + self.cold_instructions() * COLD_CYCLES_PER_INSTRUCTION

    def by_symbol(self) -> list[tuple[str, float]]:
        """A loop that spans several functions is shared among them by their instructions."""
        totals: dict[str, float] = defaultdict(float)
        for loop, cycles in self.hot:
            per_instruction = loop.trips * cycles / loop.length()
            for block in loop.blocks:
                totals[symbol_of(block)] += per_instruction * len(block.instructions)
        return sorted(totals.items(), key=lambda entry: -entry[1])

    def report(self, top: int, width: int = 160, listings: int = 0) -> str:
        total = self.cycles()
        lines = [
            f"{self.instructions:,} instructions and {total:,.0f} cycles on {self.core.name}, estimated by emulation;"
            f" {self.cold_instructions() / self.instructions:.1%} of the instructions are cold",
            f"\n{'Share':>6} {'Cycles':>14}  Symbol",
            *(f"{cycles / total:6.1%} {cycles:14,.0f}  {name[:width]}" for name, cycles in self.by_symbol()[:top]),
            f"\n{'Share':>6} {'Address':>9} {'Trips':>12} {'Blocks':>6} {'Instr.':>6} {'Cycles':>8}  Loop",
        ]
        for index, (loop, cycles) in enumerate(self.hot[:top]):
            longest = max(loop.blocks, key=lambda block: len(block.instructions))
            texts = disassemble(self.core.architecture, loop.body())
            mix = Counter(text.partition(" ")[0] for text in texts).most_common(6)
            lines += [
                f"{loop.trips * cycles / total:6.1%} {address_of(longest):9x} {loop.trips:12,} {len(loop.blocks):6}"
                f" {loop.length():6} {cycles:8.1f}  {', '.join(f'{count} {name}' for name, count in mix)}",
                f"{'':18}{symbol_of(longest)[:width]}",
                *(f"{'':22}{text}" for text in texts if index < listings),
            ]
        return "\n".join(lines)


def estimate(core: Core, counts: Counts) -> Estimate:
    instructions = counts.instructions()
    hot, covered, length = [], 0, 0
    for loop in sorted(counts.loops(), key=lambda loop: -loop.trips * loop.length()):
        if covered >= HOT_SHARE * instructions or length >= HOT_LENGTH:
            break
        hot.append(loop)
        covered += loop.trips * loop.length()
        length += loop.length()
    costed = zip(hot, cycles_per_trip(core, [loop.body() for loop in hot]), strict=True)
    return Estimate(core, instructions, sorted(costed, key=lambda entry: -entry[0].trips * entry[1]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--core", choices=CORES, action="append", help="several cost the execution on the first")
    parser.add_argument("--qemu-cpu", help="in place of the core's own stand-in")
    parser.add_argument("--root", type=Path, default=CROSS_LIBRARIES, help="where the program's libraries are")
    parser.add_argument("--last-run", action="store_true", help="only the last long stretch between two clock readings")
    parser.add_argument("--top", type=int, default=15, help="how many symbols and loops to show")
    parser.add_argument("--listings", type=int, default=0, help="how many of those loops to disassemble")
    parser.add_argument("--width", type=int, default=160, help="of a symbol's name")
    parser.add_argument("program", nargs="+", help="with its arguments, after --")
    arguments = parser.parse_args()
    cores = [CORES[name] for name in arguments.core or ["neoverse-n1"]]
    emulated = dataclasses.replace(cores[0], qemu_cpu=arguments.qemu_cpu or cores[0].qemu_cpu)
    marker = "clock_gettime" if arguments.last_run else None
    try:
        intervals = Emulator(emulated, arguments.root).count(arguments.program, marker)
    except subprocess.CalledProcessError as error:
        sys.exit(f"{error.cmd[0]} ended with status {error.returncode}")
    counts = last_run(intervals) if marker else intervals[0]
    for core in cores:
        print(f"\n{estimate(core, counts).report(arguments.top, arguments.width, arguments.listings)}")


if __name__ == "__main__":
    main()
