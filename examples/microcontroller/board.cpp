// The start-up code and the devices of Arm's MPS2 board with a Cortex-M4.
#include "board.hpp"

#include <cstring>

// The linker script places these.
extern "C" {
extern std::uint32_t data_begin[], data_end[], data_in_flash[], bss_begin[], bss_end[], stack_top[];
[[noreturn]] void reset();
}

namespace {

// NOLINTBEGIN(performance-no-int-to-ptr)
volatile std::uint32_t& device_register(std::uintptr_t address) {
  return *reinterpret_cast<volatile std::uint32_t*>(address);
}
// NOLINTEND(performance-no-int-to-ptr)

constexpr std::uintptr_t coprocessor_access = 0xE000ED88;
constexpr std::uintptr_t timer_control = 0x40000000;
constexpr std::uintptr_t timer_value = 0x40000004;
constexpr std::uintptr_t timer_reload = 0x40000008;
constexpr std::uint32_t untouched = 0xA5C3A5C3;
constexpr std::ptrdiff_t watched_words = 16384;

enum class Request { open = 1, write = 5, read = 6, exit = 0x18 };

std::uintptr_t ask_host([[maybe_unused]] Request request, std::uintptr_t argument) {
#if defined(__arm__)
  asm volatile("mov r0, %1; mov r1, %0; bkpt 0xAB; mov %0, r0" : "+r"(argument) : "r"(request) : "r0", "r1", "memory");
#endif
  return argument;
}

std::uintptr_t ask_host(Request request, std::uintptr_t first, std::uintptr_t second, std::uintptr_t third) {
  const std::uintptr_t arguments[] = {first, second, third};
  return ask_host(request, reinterpret_cast<std::uintptr_t>(arguments));
}

[[noreturn]] void stop(bool succeeded) {
  for (;;) ask_host(Request::exit, succeeded ? 0x20026 : 0x20023);
}

[[noreturn]] void fault() { stop(false); }

struct Vectors {
  const std::uint32_t* stack;
  void (*handlers[3])();
};
[[gnu::section(".vectors"), gnu::used]] constexpr Vectors vectors{stack_top, {reset, fault, fault}};

}  // namespace

void reset() {
  device_register(coprocessor_access) = 0xF << 20;  // Turns the floating-point unit on.
  std::memcpy(data_begin, data_in_flash, sizeof *data_begin * (data_end - data_begin));
  std::memset(bss_begin, 0, sizeof *bss_begin * (bss_end - bss_begin));
  // All but the words that this function is using.
  for (std::ptrdiff_t i = 16; i < watched_words; ++i) {
    device_register(reinterpret_cast<std::uintptr_t>(stack_top) - 4 * (i + 1)) = untouched;
  }
  device_register(timer_reload) = ~0U;
  device_register(timer_control) = 1;
  stop(board::run_firmware());
}

board::HostFile::HostFile(const char* name, Mode mode)
    : handle_(ask_host(Request::open, reinterpret_cast<std::uintptr_t>(name), static_cast<std::uintptr_t>(mode),
                       std::strlen(name))) {}

bool board::HostFile::read(void* to, std::size_t bytes) const {
  return ask_host(Request::read, handle_, reinterpret_cast<std::uintptr_t>(to), bytes) == 0;
}

bool board::HostFile::write(const void* from, std::size_t bytes) const {
  return ask_host(Request::write, handle_, reinterpret_cast<std::uintptr_t>(from), bytes) == 0;
}

// The timer counts down at 25 MHz, and the emulator takes a nanosecond for each instruction.
std::uint32_t board::instructions() { return ~device_register(timer_value) * 40; }

std::uint32_t board::stack_bytes() {
  std::uint32_t bytes = 4 * watched_words;
  while (device_register(reinterpret_cast<std::uintptr_t>(stack_top) - bytes) == untouched) bytes -= 4;
  return bytes;
}
