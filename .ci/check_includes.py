"""Checks that the headers include each other in one direction, that the core needs no component's dependency,
and that their symbols are named and hidden as tensor/abi.hpp describes.
"""

import re
import sys
from pathlib import Path

HEADERS = Path(__file__).resolve().parents[1] / "include"

# A folder may include itself, those listed, and whatever they may include.
BUILDS_ON = {
    "tensor": [],
    "layers": ["tensor"],
    "graph": ["layers"],
    "builder": ["graph"],
    "backend": ["graph"],
    "report": ["graph"],
    "optimizer": ["backend"],
    "backends/reference": ["backend"],
    "backends/cpu": ["backend"],
    "backends/opencl": ["backend"],
    "network": ["optimizer", "report", "backends/reference"],
    "tuning": ["network", "backends/opencl"],
    "formats": ["builder", "optimizer", "report", "backends/reference"],
}
UMBRELLAS = ["ingot/ingot.hpp", "ingot/formats.hpp", "ingot/opencl.hpp"]
CORE_HEADERS = ["ingot/ingot.hpp", "ingot/formats/cpp/generated.hpp", "ingot/formats/cpp/model_class.hpp"]
# The one folder that may include each of these libraries.
OWNERS = {
    "xsimd": "backends/cpu",
    "CL": "backends/opencl",
    "nlohmann": "formats",
    "protozero": "formats",
    "flatbuffers": "formats",
}
# These have types that sources with different flags pass to each other, or are C++17. See tensor/abi.hpp.
OPEN_PLAIN_NAMESPACE = [
    "ingot/backend/executor.hpp",
    "ingot/backend/float_mode.hpp",
    "ingot/backends/cpu/runtime/thread_pool.hpp",
    "ingot/backends/cpu/runtime/worker_threads.hpp",
    "ingot/formats/cpp/compiled_network.hpp",
    "ingot/formats/cpp/model_class.hpp",
    "ingot/formats/cpp/packed_model.hpp",
    "ingot/formats/cpp/port_types.hpp",
    "ingot/formats/model.hpp",
    "ingot/graph/graph.hpp",
    "ingot/tensor/abi.hpp",
    "ingot/tensor/element_type.hpp",
    "ingot/tensor/error.hpp",
    "ingot/tensor/list.hpp",
    "ingot/tensor/printable.hpp",
    "ingot/tensor/result.hpp",
    "ingot/tensor/row_stride.hpp",
    "ingot/tensor/status.hpp",
    "ingot/tensor/weights.hpp",
]

Sources = dict[str, str]


def includes_in(text: str) -> list[str]:
    return re.findall(r'^\s*#\s*include\s*["<](.+?)[">]', text, re.MULTILINE)


def read_sources() -> Sources:
    files = sorted(path for path in HEADERS.rglob("*") if path.is_file())
    return {path.relative_to(HEADERS).as_posix(): path.read_text(encoding="utf-8") for path in files}


def folder_of(header: str) -> str | None:
    return next((folder for folder in BUILDS_ON if header.startswith(f"ingot/{folder}/")), None)


def owner_of(included: str) -> str | None:
    return OWNERS.get(included.split("/")[0])


def allowed_in(folder: str) -> set[str]:
    return {folder}.union(*map(allowed_in, BUILDS_ON[folder]))


def direction_faults(header: str, sources: Sources) -> list[str]:
    folder = folder_of(header)
    if folder is None and header not in UMBRELLAS:
        return [f"{header} is in no known folder"]
    faults = []
    for included in includes_in(sources[header]):
        if included in sources:
            if folder is not None and folder_of(included) not in allowed_in(folder):
                faults.append(f"{header} may not include {included}")
        elif included.startswith("ingot/") or ".." in included or f'"{included}"' in sources[header]:
            faults.append(f"{header} includes {included}, which is not the whole path of a header")
        elif owner_of(included) not in (None, folder):
            faults.append(f"{header} may not include {included}, which is for {owner_of(included)}")
    return faults


def dependency_faults(sources: Sources) -> list[str]:
    faults = []
    reached = list(CORE_HEADERS)
    for header in reached:
        for included in includes_in(sources[header]):
            if owner_of(included) in ("formats", "backends/opencl"):
                faults.append(f"{header} is part of ingot::ingot, so it may not include {included}")
            elif included in sources and included not in reached:
                reached.append(included)
    return faults


def linkage_faults(header: str, sources: Sources) -> list[str]:
    faults = []
    text = sources[header]
    if header not in OPEN_PLAIN_NAMESPACE and re.search(r"^namespace ingot\b(?!::inline)", text, re.MULTILINE):
        faults.append(f"{header} must open its namespace as ingot::inline INGOT_ABI")
    if re.search(r"^inline constexpr ", text, re.MULTILINE):
        faults.append(f"{header} has an inline variable that is not INGOT_HIDDEN")
    return faults


def faults_of(sources: Sources) -> list[str]:
    checks = (direction_faults, linkage_faults)
    faults = [fault for header in sources for check in checks for fault in check(header, sources)]
    return faults + dependency_faults(sources)


if __name__ == "__main__":
    sys.exit("\n".join(faults_of(read_sources())) or None)
