"""The files by which Linux tells a program its core. Under qemu they would describe the host."""

import os
from pathlib import Path

from cores import Core
from emulator import FOLDER

# Those of Armv8.2 with dot products and f16, as the A55 and the N1 have.
FEATURES = "fp asimd evtstrm aes pmull sha1 sha2 crc32 atomics fphp asimdhp cpuid asimdrdm lrcpc dcpop asimddp"


def cpuinfo_entry(midr: int, index: int) -> str:
    fields = {
        "processor": index,
        "Features": FEATURES,
        "CPU implementer": f"{midr >> 24:#x}",
        "CPU architecture": 8,
        "CPU variant": f"{midr >> 20 & 0xF:#x}",
        "CPU part": f"{midr >> 4 & 0xFFF:#x}",
        "CPU revision": midr & 0xF,
    }
    return "".join(f"{name}\t: {value}\n" for name, value in fields.items()) + "\n"


def root_for(core: Core, packages: Path) -> Path:
    """A root with the packages' files, in which each of the host's processors is that core."""
    root = FOLDER / core.name
    processors = range(os.cpu_count() or 1)
    files = {"proc/cpuinfo": "".join(cpuinfo_entry(core.midr, index) for index in processors)}
    for index in processors:
        files[f"sys/devices/system/cpu/cpu{index}/regs/identification/midr_el1"] = f"{core.midr:#018x}\n"
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    for name in ("lib", "usr"):
        if not (root / name).is_symlink():
            (root / name).symlink_to(packages / name)
    return root
