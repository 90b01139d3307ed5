"""The address and the function of a block, as `objdump` would give them."""

import bisect
import functools
import re
import subprocess
from pathlib import Path

from counts import Block


def output_of(*command: str) -> str:
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout


@functools.cache
def segments(file: str) -> list[tuple[int, int]]:
    """The offset and the address of each that is loaded."""
    found = re.findall(r"LOAD\s+(\S+)\s+(\S+)", output_of("readelf", "--segments", "--wide", file))
    return sorted((int(offset, 16), int(address, 16)) for offset, address in found)


@functools.cache
def functions(file: str) -> list[tuple[int, int, str]]:
    """The address, size and name of each. A stripped library still has those that it exports."""
    listing = "".join(output_of("nm", "--demangle", "--print-size", *table, file) for table in ([], ["--dynamic"]))
    found = re.findall(r"^(\w{16}) (\w{16}) [TtWwi] (.*)", listing, re.MULTILINE)
    return sorted((int(address, 16), int(size, 16), name) for address, size, name in found)


def address_of(block: Block) -> int:
    before = [address - offset for offset, address in segments(block.file) if offset <= block.offset]
    return block.offset + (before[-1] if before else 0)


@functools.cache
def symbol_of(block: Block) -> str:
    address, known = address_of(block), functions(block.file)
    index = bisect.bisect_right(known, address, key=lambda function: function[0]) - 1
    if index >= 0 and address < known[index][0] + known[index][1]:
        return known[index][2]
    return f"[{Path(block.file).name or 'generated code'}]"
