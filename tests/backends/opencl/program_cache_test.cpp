// The cache of built programs: warm, damaged, unwritable, full, and with several writers.
#include <chrono>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <future>
#include <string>
#include <thread>
#include <vector>

#include "backends/opencl/pretence.hpp"
#include "backends/opencl/run_on_device.hpp"
#include "support/catch.hpp"

namespace program_cache_test {

using namespace ingot;
using namespace testing;
namespace backend = ingot::detail::opencl;

namespace {

/// Runs a graph of one kernel, and tells how its programs were made.
opencl::BuildStatistics start_with_cache(const std::filesystem::path& directory) {
  CaseBuilder builder(1);
  Case given = builder.finish({builder.add(Elementwise{Op::negate}, {builder.input({2})})});
  given.inputs[0] = {2, -3};
  opencl::Options options = device_options();
  options.cache_directory = directory;
  const DeviceRun run = run_on_device(given, options);
  if (run.outputs != Outputs{{-2, 3}}) throw Error("the output is wrong");
  return run.builds;
}

}  // namespace

TEST_CASE("a warm cache compiles nothing, and a damaged or unwritable one costs only a rebuild", "[kernels]") {
  const ScratchFolder folder;
  const std::filesystem::path cache = folder / "new/cache";
  const int programs = start_with_cache(cache).compiled;
  REQUIRE(programs > 0);
  CHECK(start_with_cache(cache).loaded == programs);

  using Damage = void (*)(std::string&);
  const Damage truncate = [](std::string& bytes) { bytes.resize(bytes.size() - 10); };
  const Damage flip_a_bit = [](std::string& bytes) { bytes[bytes.size() - 20] ^= 1; };
  const Damage change_the_device = [](std::string& bytes) { bytes[bytes.find('\n') + 1] ^= 1; };
  const Damage empty = [](std::string& bytes) { bytes.clear(); };
  for (const Damage damage : {truncate, flip_a_bit, change_the_device, empty}) {
    for (const auto& entry : std::filesystem::directory_iterator(cache)) {
      std::string bytes = contents_of(entry.path());
      damage(bytes);
      std::ofstream(entry.path(), std::ios::binary) << bytes;
    }
    CHECK(start_with_cache(cache).compiled == programs);
    CHECK(start_with_cache(cache).compiled == 0);
  }
  CHECK(start_with_cache(folder.write("file", "not a folder") / "cache").compiled == programs);

  backend::ProgramCache other_options(device_options().context, device_options().device, cache);
  other_options.get({"kernel void nothing() {}", "-DONE"});
  other_options.get({"kernel void nothing() {}", "-DTWO"});
  CHECK(other_options.statistics().compiled == 2);
}

TEST_CASE("two threads that fill one cache at once leave it whole") {
  const ScratchFolder folder;
  auto other = std::async(std::launch::async, start_with_cache, folder / "cache");
  const opencl::BuildStatistics first = start_with_cache(folder / "cache");
  other.get();
  const int programs = first.compiled + first.loaded;
  CHECK(start_with_cache(folder / "cache").loaded == programs);
  CHECK(std::distance(std::filesystem::directory_iterator(folder / "cache"), {}) == programs);
}

TEST_CASE("another platform does not get a device's programs", "[kernels]") {
  const ScratchFolder folder;
  const int programs = start_with_cache(folder / "cache").compiled;
  const Pretence platform(CL_PLATFORM_NAME, "Another driver");
  CHECK(start_with_cache(folder / "cache").compiled == programs);
}

TEST_CASE("a full cache gives up the programs that were used least recently", "[kernels]") {
  const ScratchFolder folder;
  const std::filesystem::path cache = folder / ".";
  const auto is_loaded = [&](char name, std::uintmax_t bound) {
    // File times may be coarser than the time between two calls.
    for (const auto& entry : std::filesystem::directory_iterator(cache))
      std::filesystem::last_write_time(entry, entry.last_write_time() - std::chrono::minutes(1));
    backend::ProgramCache programs(device_options().context, device_options().device, cache, bound);
    programs.get({std::string("kernel void ") + name + "() {}", ""});
    return programs.statistics().loaded == 1;
  };
  REQUIRE(!is_loaded('a', backend::default_cache_bytes));
  const std::uintmax_t one = std::filesystem::directory_iterator(cache)->file_size();
  const std::uintmax_t bound = one * 5 / 2;
  const auto notes = folder.write("my.program", std::string(bound, 'x'));
  const auto draft = folder.write("12.program.34.part", std::string(one, 'x'));
  CHECK(is_loaded('a', bound));
  CHECK(!is_loaded('b', bound));
  CHECK(!std::filesystem::exists(draft));
  CHECK(is_loaded('a', bound));
  CHECK(!is_loaded('c', bound));
  CHECK(is_loaded('a', bound));
  CHECK(is_loaded('c', bound));
  CHECK(!is_loaded('b', bound));
  CHECK(std::filesystem::exists(notes));
}

TEST_CASE("this program as a builder", "[.][builder]") { opencl::serve_builds(); }

TEST_CASE("builders give binaries that run, and what they cannot build is left to the caller", "[kernels]") {
  const backend::Compiler compiler(device_options().context, device_options().device);
  const backend::Source good{"kernel void nothing() {}", ""};
  const backend::Source bad{"kernel void nothing(", ""};
  const std::vector<const backend::Source*> sources{&good, &good, &bad};
  backend::BuilderPool pool({"/proc/self/exe", "[builder]"}, 1, compiler.description(), sources);
  for (int waits = 0; waits < 6000 && pool.built() < 2; ++waits)
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  const std::vector<std::string> binaries = pool.finish();
  CHECK(compiler.load(binaries[0], good)() != nullptr);
  CHECK(compiler.load(binaries[1], good)() != nullptr);
  CHECK(binaries[2].empty());
  CHECK_THROWS_WITH(backend::BuilderPool({"/no/such/builder"}, 1, "", sources),
                    contains("could not start the builder /no/such/builder"));
}

TEST_CASE("a network starts and reports its builds, whether its builders work, end at once or never answer",
          "[kernels]") {
  CaseBuilder builder(1);
  NodeId x = builder.input({2, 3});
  for (const int axis : {0, 1, 0}) x = builder.add(Softmax{axis}, {x});
  const Case given = builder.finish({builder.add(Dense{2}, x)});
  using Command = std::vector<std::string>;
  for (const Command& command : {Command{"/proc/self/exe", "[builder]"}, Command{"false"}, Command{"sleep", "600"}}) {
    opencl::Options options = device_options();
    options.builder = command;
    int reported = 0;
    options.on_build = [&](int compiled) { reported = compiled; };
    const DeviceRun run = run_on_device(given, options);
    CHECK(relative_error(run.outputs, run_reference(given)) < tolerance);
    CHECK(reported == run.builds.compiled);
    CHECK(reported >= 3);
  }
}

TEST_CASE("PTX for Hopper gets its own target, and loses the covers of its instructions") {
  CHECK(backend::retarget_to_hopper("\n.target sm_90, texmode_independent\n//sm_90a wgmma;\n// x") ==
        "\n.target sm_90a, texmode_independent\n         wgmma;\n// x");
  CHECK(backend::retarget_to_hopper("\n.target sm_89\n").empty());
}

}  // namespace program_cache_test
