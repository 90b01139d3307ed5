// What the firmware needs of its board: the host's files, a count of instructions, and the depth of its stack.
#pragma once

#include <cstddef>
#include <cstdint>

namespace board {

/// A file of the machine that runs the emulator or the debugger, reached by semihosting.
class HostFile {
 public:
  enum class Mode { read = 1, write = 5 };

  HostFile(const char* name, Mode mode);
  /// Each gives whether all bytes were moved.
  bool read(void* to, std::size_t bytes) const;
  bool write(const void* from, std::size_t bytes) const;

 private:
  std::uintptr_t handle_;
};

/// Those executed so far, in steps of 40, under qemu's `-icount shift=0`. It wraps round.
std::uint32_t instructions();

/// The most bytes that the stack has held.
std::uint32_t stack_bytes();

/// What the board runs after a reset. It gives whether it succeeded.
bool run_firmware();

}  // namespace board
