"""The cores that can be estimated: how qemu stands in for each, and how llvm-mca models it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Architecture:
    name: str
    llvm_options: tuple[str, ...]  # What the disassembler needs to know every instruction.
    trap: str  # The bytes of an instruction that no working program executes.
    system_calls: tuple[tuple[str, int], ...]


AARCH64 = Architecture("aarch64", ("-mattr=+all",), "e0ff3fd4", (("clock_gettime", 113), ("getppid", 173)))
X86_64 = Architecture("x86_64", (), "0f0b", (("clock_gettime", 228), ("getppid", 110)))


@dataclass(frozen=True)
class Core:
    name: str  # LLVM's.
    architecture: Architecture
    qemu_cpu: str
    decode_width: int  # Instructions a cycle. llvm-mca has no front end, and would let more through.
    midr: int = 0  # The identification register, by which libraries choose their kernels.


CORES = {
    core.name: core
    for core in [
        Core("neoverse-n1", AARCH64, "neoverse-n1", decode_width=4, midr=0x414FD0C1),
        # qemu 7 has no A55. Its A76 has the same extensions, and is given the A55's identity.
        Core("cortex-a55", AARCH64, "cortex-a76", decode_width=2, midr=0x412FD050),
        # For kernels with i8mm and bf16, which the two above lack.
        Core("neoverse-v1", AARCH64, "max,sve=off,sme=off,pauth=off", decode_width=8, midr=0x411FD401),
        # For checking the method where programs can be timed.
        Core("znver3", X86_64, "max", decode_width=6),
    ]
}
