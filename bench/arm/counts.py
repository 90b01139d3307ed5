"""What count_blocks.cpp wrote: a flow graph of blocks for each interval, and the loops that make it up."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field


@dataclass(eq=False)
class Block:
    instructions: list[str]  # The bytes of each, in hexadecimal.
    offset: int  # In the file.
    file: str = ""


@dataclass
class Loop:
    blocks: list[Block]  # In the order of execution.
    trips: int

    def body(self) -> list[str]:
        return [instruction for block in self.blocks for instruction in block.instructions]

    def length(self) -> int:
        return sum(len(block.instructions) for block in self.blocks)


@dataclass
class Counts:
    edges: dict[Block, dict[Block, int]] = field(default_factory=lambda: defaultdict(dict))
    on_other_threads: int = 0  # Instructions, which the edges leave out.

    def instructions(self) -> int:
        return sum(len(block.instructions) * sum(following.values()) for block, following in self.edges.items())

    def loops(self) -> Iterator[Loop]:
        """Splits the flow into closed paths, leaving only one open path from the interval's start to its end.

        qemu ends a block at every branch, at the end of a page and after 512 instructions, so one block alone says
        little about what its instructions wait for. A closed path has the true order and the true loop-carried
        dependencies. The walk takes the most used edge until it meets itself. So an inner loop comes out with all its
        trips but one for each entry, and that one becomes part of the outer loop's body.
        """
        left = defaultdict(dict, {block: dict(following) for block, following in self.edges.items()})
        for start in sorted(left, key=lambda block: -sum(left[block].values())):
            path = {start: 0}  # In order, with the position of each.
            while path:
                following = left[next(reversed(path))]
                if not following:
                    path.popitem()
                    if path:
                        del left[next(reversed(path))][successor(left[next(reversed(path))])]
                elif (block := successor(following)) not in path:
                    path[block] = len(path)
                else:
                    rest = [path.popitem()[0] for _ in range(len(path) - path[block] - 1)]
                    yield take_loop(left, [block, *reversed(rest)])


def successor(following: dict[Block, int]) -> Block:
    return max(following, key=following.__getitem__)


def take_loop(edges: dict[Block, dict[Block, int]], blocks: list[Block]) -> Loop:
    steps = list(zip(blocks, [*blocks[1:], blocks[0]], strict=True))
    trips = min(edges[source][target] for source, target in steps)
    for source, target in steps:
        edges[source][target] -= trips
        if edges[source][target] == 0:
            del edges[source][target]
    return Loop(blocks, trips)


def read_counts(lines: Iterable[str]) -> list[Counts]:
    blocks: dict[str, Block] = {}
    intervals = [Counts()]
    mappings = []
    for line in lines:
        match line.split():
            case ["edge", source, target, count]:
                intervals[-1].edges[blocks[source]][blocks[target]] = int(count)
            case ["block", name, address, *instructions]:
                blocks[name] = Block(instructions, int(address, 16))
            case ["end", others]:
                intervals[-1].on_other_threads = int(others)
                intervals.append(Counts())
            case ["map", addresses, _, offset, _, _, *file] if file:
                first, last = (int(address, 16) for address in addresses.split("-"))
                mappings.append((range(first, last), int(offset, 16), " ".join(file)))
    for block in blocks.values():
        for mapped, file_offset, path in mappings:
            if block.offset in mapped:
                block.file, block.offset = path, block.offset - mapped.start + file_offset
                break
    return intervals[:-1]
