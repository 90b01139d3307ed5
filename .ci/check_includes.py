"""Checks that the headers include each other in one direction, and that the core needs no component's dependency."""

import re
import sys
from pathlib import Path

HEADERS = Path(__file__).resolve().parents[1] / "include"

# A folder may include itself, those listed, and whatever they may include.
BUILDS_ON = {
    "tensor": [],
    "layers": ["tensor"],
    "graph": ["layers"],
    "optimizer": ["graph"],
    "backends/reference": ["graph"],
    "backends/cpu": ["graph"],
    "backends/opencl": ["graph"],
    "network": ["optimizer", "backends/reference"],
    "tuning": ["network", "backends/opencl"],
    "formats": ["graph", "backends/reference"],
}
CORE_HEADERS = ["ingot/ingot.hpp", "ingot/formats/npy.hpp"]
CORE_HEADERS += ["ingot/formats/cpp/generated.hpp", "ingot/formats/cpp/model_class.hpp"]
COMPONENT_DEPENDENCIES = ("nlohmann/", "protozero/", "flatbuffers/", "CL/")


def includes_of(header: str) -> list[str]:
    return re.findall(r'^\s*#\s*include\s*["<](.+?)[">]', (HEADERS / header).read_text(), re.MULTILINE)


def folder_of(header: str) -> str | None:
    return next((folder for folder in BUILDS_ON if header.startswith(f"ingot/{folder}/")), None)


def allowed_in(folder: str) -> set[str]:
    return {folder}.union(*map(allowed_in, BUILDS_ON[folder]))


def direction_faults(header: str) -> list[str]:
    folder = folder_of(header)
    if folder is None:
        is_umbrella = header.count("/") == 1
        return [] if is_umbrella else [f"{header} is in no known folder"]
    return [
        f"{header} may not include {included}"
        for included in includes_of(header)
        if ".." in included or (included.startswith("ingot/") and folder_of(included) not in allowed_in(folder))
    ]


def dependency_faults() -> list[str]:
    faults = []
    reached = list(CORE_HEADERS)
    for header in reached:
        for included in includes_of(header):
            if included.startswith(COMPONENT_DEPENDENCIES):
                faults.append(f"{header} is part of ingot::ingot, so it may not include {included}")
            elif included.startswith("ingot/") and included not in reached:
                reached.append(included)
    return faults


def main() -> None:
    headers = sorted(path.relative_to(HEADERS).as_posix() for path in HEADERS.rglob("*.hpp"))
    faults = [fault for header in headers for fault in direction_faults(header)] + dependency_faults()
    if faults:
        sys.exit("\n".join(faults))


if __name__ == "__main__":
    main()
