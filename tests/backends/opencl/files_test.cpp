// How the back end finds, replaces and locks its files. These run on Windows too.
#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <future>
#include <string>
#include <thread>

#include "backends/opencl/device.hpp"
#include "support/catch.hpp"

namespace files_test {

using namespace ingot::detail::opencl;
using namespace testing;

namespace {

Problem product_of(int rows) { return matmul_problem({rows, 32}, {64, 32}, false, true, true); }

}  // namespace

TEST_CASE("two threads that update one tuning file lose no entry, in a folder of any name") {
  const ScratchFolder folder;
  const std::filesystem::path path = folder / "new" / u8"Jos\u00e9 \u65e5\u672c" / "tuning";
  const auto write = [&](const std::string& device) {
    for (int rows = 1; rows <= 30; ++rows) TuningFile::update(path, device, product_of(rows), {});
  };
  auto other = std::async(std::launch::async, write, "Other");
  write("One");
  other.get();
  const TuningFile file(path, false);
  for (int i = 0; i < 60; ++i) CHECK(file.find(i % 2 == 0 ? "One" : "Other", product_of(1 + i / 2)) != nullptr);
}

TEST_CASE("a file is replaced though a reader has it open for a moment") {
  const ScratchFolder folder;
  const std::filesystem::path path = folder.write("file", "old");
  std::ifstream reader(path);
  auto closing = std::async(std::launch::async, [&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
    reader.close();
  });
  CHECK_FALSE(replace_file(path, "new\n\x1a\r\n", true));
  closing.get();
  CHECK(contents_of(path) == "new\n\x1a\r\n");
  CHECK(std::distance(std::filesystem::directory_iterator(folder / "."), {}) == 1);
}

#if defined(_WIN32)
TEST_CASE("the cache and the tuning file are in the user's local application data") {
  for (const std::string name : {"INGOT_OPENCL_CACHE", "INGOT_OPENCL_TUNING", "XDG_CACHE_HOME", "XDG_CONFIG_HOME"})
    _putenv((name + "=").c_str());
  _wputenv(L"LOCALAPPDATA=C:\\Jos\u00e9 \u65e5\u672c");
  CHECK(default_cache_directory() == L"C:\\Jos\u00e9 \u65e5\u672c\\ingot\\opencl");
  CHECK(ingot::opencl::default_tuning_file() == L"C:\\Jos\u00e9 \u65e5\u672c\\ingot\\opencl-tuning.txt");
}
#endif

}  // namespace files_test
