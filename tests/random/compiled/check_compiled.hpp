// Compares the `Network` of a varied graph with the unoptimised reference.
#pragma once

#include <cstdint>

#include "ingot/formats/cpp/generated.hpp"
#include "ingot/ingot.hpp"
#include "support/catch.hpp"
#include "support/many_workers.hpp"
#include "support/random_graphs.hpp"
#include "support/run.hpp"

namespace testing {

template <auto Build>
void check_compiled(std::uint32_t seed) {
  using Net = ingot::Network<Build, ingot::Cpu<>>;
  const Case given = varied_graph(seed);
  INFO(table_of(Net::plan));
  const Outputs serial = run_static<Net>(given);
  CHECK(relative_error(serial, run_reference(given)) <= tolerance);
  ManyWorkers many;
  CHECK(relative_error(run_static<Net>(given, many), serial) == 0);
}

}  // namespace testing
