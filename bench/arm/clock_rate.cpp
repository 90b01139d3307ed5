// Prints the cycles a second of an x86 core. A virtual machine may have no cycle counter, and the nominal rate is low.

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <iostream>

int main() {
  using Clock = std::chrono::steady_clock;
  constexpr int rounds = 200;
  constexpr int products = 100'000;
  constexpr int cycles_per_product = 3;  // On every Zen and Core.
  Clock::duration least = Clock::duration::max();
  for (int round = 0; round < rounds; ++round) {
    std::uint64_t value = 3;
    const Clock::time_point start = Clock::now();
    for (int index = 0; index < products; ++index) {
      value *= value;
      asm volatile("" : "+r"(value));
    }
    least = std::min(least, Clock::now() - start);
  }
  std::cout << products * cycles_per_product / std::chrono::duration<double>(least).count() << '\n';
}
