"""Measurements, kept in a JSON file so that runs of single models add up, and their tables and chart."""

import itertools
import json
import statistics
from dataclasses import asdict, dataclass, field
from pathlib import Path
from xml.sax.saxutils import escape

from workloads import MODELS, SUITES, USUAL

VERSION = 1
PEER_NAMES = ["ONNX Runtime", "OpenVINO", "LiteRT", "Arm NN"]
OWN_NAMES = ["Network", "DynamicNetwork", "Network, exact", "DynamicNetwork, exact"]
ERROR_NAMES = ["Network", "DynamicNetwork", "OpenVINO"]
COMPARISONS = {"same": "at the same precision", "defaults": "in 16 bits, against the peers' own defaults"}


@dataclass
class Result:
    model: str
    threads: int
    comparison: str = "same"  # Or "defaults": Ingot in 16 bits, and each peer in the precision that it chooses.
    seconds: dict[str, list[float]] = field(default_factory=dict)  # By contender, for each round.
    first_result: dict[str, tuple[float, int]] = field(default_factory=dict)  # Seconds and peak bytes.
    errors: dict[str, float] = field(default_factory=dict)  # The relative L2 error of the worst output.

    def speedups(self, name: str) -> list[float]:
        """Over the peer with the least median time, in each round."""
        peers = [self.seconds[peer] for peer in PEER_NAMES if peer in self.seconds]
        if not peers or name not in self.seconds:
            return []
        return [
            theirs / ours for theirs, ours in zip(min(peers, key=statistics.median), self.seconds[name], strict=True)
        ]


def load(path: Path) -> list[Result]:
    if not path.exists():
        return []
    stored = json.loads(path.read_text())
    if stored.get("version") != VERSION:
        raise SystemExit(f"{path} has another version than {VERSION}; remove it")
    return [Result(**result) for result in stored["results"]]


def save(path: Path, results: list[Result]) -> None:
    path.write_text(json.dumps({"version": VERSION, "results": [asdict(result) for result in results]}))


def number(value: float) -> str:
    return f"{value:.0f}" if value >= 100 else f"{value:#.3g}".removesuffix(".")


def spread(ratios: list[float]) -> str:
    return f"{statistics.median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})" if ratios else ""


def table(header: list[str], rows: list[list[str]]) -> str:
    """In Markdown, less the columns that are empty."""
    used = [index for index in range(len(header)) if any(row[index] for row in rows)]
    return "".join(
        f"| {' | '.join(row[index] for index in used)} |\n" for row in [header, ["---"] * len(header), *rows]
    )


def among(results: list[Result], models: list[str], threads: int, comparison: str = "same") -> list[Result]:
    known = {(result.model, result.threads, result.comparison): result for result in results}
    return [known[model, threads, comparison] for model in models if (model, threads, comparison) in known]


def speed_table(results: list[Result]) -> str:
    names = OWN_NAMES + PEER_NAMES
    rows = []
    for result in results:
        times = [
            number(statistics.median(result.seconds[name]) * 1e3) if name in result.seconds else "" for name in names
        ]
        errors = [f"{result.errors[name]:.1e}" if name in result.errors else "" for name in ERROR_NAMES]
        rows.append([result.model, *times, *(spread(result.speedups(name)) for name in OWN_NAMES), *errors])
    means = []
    for name in OWN_NAMES:
        speedups = [result.speedups(name) for result in results]
        means.append(f"{statistics.geometric_mean(map(statistics.median, speedups)):.2f}" if all(speedups) else "")
    rows.append(["Geometric mean", *[""] * len(names), *means, *[""] * len(ERROR_NAMES)])
    figures = [*(f"Speed-up: {name}" for name in OWN_NAMES), *(f"Error: {name}" for name in ERROR_NAMES)]
    return table(["Model", *names, *figures], rows)


def start_table(results: list[Result]) -> str:
    names = ["Network", *PEER_NAMES]
    rows = []
    for result in results:
        costs = [result.first_result.get(name) for name in names]
        times = [number(cost[0] * 1e3) if cost else "" for cost in costs]
        rows.append([result.model, *times, *(number(cost[1] / 1e6) if cost else "" for cost in costs)])
    return table(["Model", *(f"{name}, {unit}" for unit in ("ms", "MB") for name in names)], rows)


def tables(results: list[Result]) -> str:
    parts = ["Times are in ms. A speed-up is over the fastest peer: the median of the rounds, with their range.\n"]
    for comparison, threads in itertools.product(COMPARISONS, sorted({result.threads for result in results})):
        for suite, models in SUITES.items():
            if chosen := [result for result in among(results, models, threads, comparison) if result.seconds]:
                parts.append(f"{suite}, {COMPARISONS[comparison]}, threads: {threads}\n\n{speed_table(chosen)}")
    if started := [result for result in among(results, MODELS, 1) if result.first_result]:
        parts.append(f"From construction to the first result, and the peak memory\n\n{start_table(started)}")
    return "\n".join(parts)


def chart(results: list[Result]) -> str:
    """One bar for each model on one thread, as SVG."""
    bars = []
    for result in among(results, [model for model in USUAL if model not in SUITES["overhead"]], 1):
        if speedups := result.speedups("Network") or result.speedups("DynamicNetwork"):
            bars.append((result.model, statistics.median(speedups)))
    peers = sorted(name for name in PEER_NAMES if any(name in result.seconds for result in results))
    title = f"Speed over the fastest of {', '.join(peers)}: one thread, the same precision"
    left, top, pitch = 170, 44, 20
    scale = 420 / max([1.0, *(speedup for _, speedup in bars)])
    bottom = top + pitch * len(bars)
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="650" height="{bottom + 24}">',
        '<g font-family="sans-serif" font-size="12">',
        '<rect width="100%" height="100%" fill="white"/>',
        f'<text x="10" y="24" font-size="14">{title}</text>',
    ]
    for index, (model, speedup) in enumerate(bars):
        y = top + pitch * index
        colour = "#c9833a" if model in SUITES["8-bit"] else "#3a72a8"
        lines += [
            f'<text x="{left - 8}" y="{y + 12}" text-anchor="end">{escape(model)}</text>',
            f'<rect x="{left}" y="{y}" width="{speedup * scale:.0f}" height="15" fill="{colour}"/>',
            f'<text x="{left + max(speedup, 1) * scale + 6:.0f}" y="{y + 12}">{speedup:.2f}&#215;</text>',
        ]
    lines += [
        f'<path d="M{left + scale:.0f} {top - 4}V{bottom + 2}" stroke="black" stroke-dasharray="3"/>',
        f'<text x="{left + scale:.0f}" y="{bottom + 16}" text-anchor="middle">fastest peer</text>',
        "</g></svg>\n",
    ]
    return "\n".join(lines)
