"""The tables of `bench/run arm`, in Markdown."""

import statistics

from results import number, table
from workloads import SUITES

INGOT, INGOT_F16, ARM_NN = "Ingot", "Ingot, f16", "Arm NN"
PEERS = [ARM_NN, "LiteRT", "ONNX Runtime"]

Cycles = dict[str, float]  # Of one model, by contender.


def speedup(cycles: Cycles, ours: str, others: list[str]) -> float | None:
    """Over the fastest of the others."""
    theirs = [cycles[name] for name in others if name in cycles]
    return min(theirs) / cycles[ours] if theirs and ours in cycles else None


def speedups(cycles: Cycles) -> list[float | None]:
    return [speedup(cycles, INGOT, [ARM_NN]), speedup(cycles, INGOT, PEERS), speedup(cycles, INGOT_F16, [INGOT])]


def mean_row(title: str, models: list[Cycles], blanks: int) -> list[str]:
    columns = [list(filter(None, column)) for column in zip(*map(speedups, models), strict=True)]
    return [
        title,
        *[""] * blanks,
        *(f"{statistics.geometric_mean(ratios):.2f}" if ratios else "" for ratios in columns),
    ]


def core_table(core: str, by_model: dict[str, Cycles]) -> str:
    names = [INGOT, INGOT_F16, *PEERS]
    rows = []
    for suite, models in SUITES.items():
        chosen = {model: by_model[model] for model in models if model in by_model}
        for model, cycles in chosen.items():
            millions = [number(cycles[name] / 1e6) if name in cycles else "" for name in names]
            rows.append([model, *millions, *(f"{ratio:.2f}" if ratio else "" for ratio in speedups(cycles))])
        if chosen:
            rows.append(mean_row(f"Geometric mean, {suite}", list(chosen.values()), len(names)))
    rows.append(mean_row("Geometric mean, all", list(by_model.values()), len(names)))
    header = ["Model", *names, "Over Arm NN", "Over the fastest peer", "f16 over f32"]
    title = f"Estimated by emulation for {core}: millions of cycles for a run on one thread, and speed-ups"
    return f"{title}\n\n{table(header, rows)}"
