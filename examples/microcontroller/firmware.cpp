// Runs a model on each sample in the host's inputs.bin. It writes outputs.bin, and what that took to counts.bin.
#include <classifier_model.hpp>
#include <cstdint>

#include "board.hpp"

// All the memory that the model needs. It starts as zeros, so nothing constructs it.
static classifier::Model model;

bool board::run_firmware() {
  const HostFile inputs("inputs.bin", HostFile::Mode::read);
  const HostFile outputs("outputs.bin", HostFile::Mode::write);
  const auto sample = model.input<0>();
  const auto scores = model.output<0>();

  std::uint32_t most_instructions = 0;
  while (inputs.read(sample.data(), sample.size() * sizeof sample[0])) {
    const std::uint32_t before = instructions();
    if (model.run() != ingot::Status::ok) return false;
    const std::uint32_t taken = instructions() - before;
    most_instructions = taken > most_instructions ? taken : most_instructions;
    if (!outputs.write(scores.data(), scores.size() * sizeof scores[0])) return false;
  }

  const std::uint32_t counts[] = {most_instructions, stack_bytes()};
  return HostFile("counts.bin", HostFile::Mode::write).write(counts, sizeof counts);
}
