"""Usage: check_symbols.py unique|shared FILE... Fails with the symbols that one build could take from another."""

import re
import subprocess
import sys

TAGGED = re.compile(r"v\d+_\d+_\d+_[0-7]+")
CALL_OF_TAGGED = re.compile(rf"R_X86_64_PLT32\t.*{TAGGED.pattern}")
BEYOND_SSE2 = re.compile(r":\t(v[a-z]|s[ah][lr]x|andn |bls[ir]|bzhi|lzcnt|movbe|mulx|popcnt|rorx)")


def output_of(*command: str) -> list[str]:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.splitlines()


def unique_symbols(file: str) -> set[str]:
    """Ingot's variables of which the dynamic linker keeps one for the process.

    The list of draft files and its lock are meant to be one, as a signal's handler serves the whole process.
    """
    rows = (line.split() for line in output_of("readelf", "--syms", "--wide", file))
    names = (row[7] for row in rows if len(row) == 8 and row[4] == "UNIQUE" and row[5] != "HIDDEN")
    return {
        name
        for name in names
        if re.match(r"_Z(GV|GR)?Z*NK?5ingot", name) and not re.search("6Drafts|13Uninterrupted", name)
    }


def shared_code(file: str) -> set[str]:
    """Inline functions with no instruction set in their name, which use one or call a function that may."""
    weak = {line.split()[-1] for line in output_of("nm", file) if " W " in line and not TAGGED.search(line)}
    found = set()
    function = ""
    for line in output_of("objdump", "--disassemble", "--reloc", "--no-show-raw-insn", file):
        if start := re.fullmatch(r"[0-9a-f]+ <(.*)>:", line):
            function = start[1]
        elif function in weak and (BEYOND_SSE2.search(line) or CALL_OF_TAGGED.search(line)):
            found.add(function)
    return found


if __name__ == "__main__":
    find = {"unique": unique_symbols, "shared": shared_code}[sys.argv[1]]
    symbols = sorted(set().union(*map(find, sys.argv[2:])))
    sys.exit("\n".join(output_of("c++filt", *symbols)) if symbols else None)
