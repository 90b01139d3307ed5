// Reading and updating the tuning file. None of this needs a device.
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <functional>
#include <string>

#include "backends/opencl/device.hpp"
#include "support/catch.hpp"

namespace tuning_file_test {

using namespace ingot::detail::opencl;
using namespace testing;

namespace {

Problem dense(int rows) { return matmul_problem({rows, 32}, {64, 32}, false, true, true); }

const Problem layer = dense(196);
const std::string opening = "ingot-opencl-tuning 1\n[Some GPU #2]\n";
const std::string entry = "matmul f32 batches=1 rows=196 columns=64 depth=32 : ";

Configuration configuration_in(const std::string& text) {
  const ScratchFolder folder;
  const TuningFile file(folder.write("tuning", text), false);
  return choose_configuration(layer, "Some GPU #2", {}, {.image_width = 8192, .image_height = 8192}, file)
      .configuration;
}

/// Calls `work(0)` here and `work(1)` in another process, and says whether that ended well.
bool in_two_processes(const std::function<void(int)>& work) {
  const pid_t child = fork();
  if (child == 0) {
    try {
      work(1);
    } catch (...) {
      _exit(1);
    }
    _exit(0);
  }
  work(0);
  int status = -1;
  return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

}  // namespace

TEST_CASE("a tuning file reads the same as an editor may save it") {
  for (const char* end : {"\n", "\r\n", "\r"}) {
    std::string text = "\xEF\xBB\xBF";
    for (const char* line : {"# mine", "", "ingot-opencl-tuning  1 ", " [ Some  GPU #2 ] # at home [1]"}) {
      text.append(line).append(end);
    }
    text += "\tmatmul f32  batches=1 rows=196\tcolumns=64 depth=32:m0=3  weight_image=1 # caf\xE9";
    CHECK(configuration_in(text) == Configuration{.m0 = 3, .weight_image = true});
    CHECK_THROWS_WITH(configuration_in(text + end + "oops"), contains("tuning:6: "));
  }
}

TEST_CASE("a tuning file that is named must exist and be for the device") {
  const ScratchFolder folder;
  const auto other = folder.write("tuning", opening + entry + "m0=3");
  CHECK(open_tuning_file({.tuning_file = other}, "Some GPU #2").find("Some GPU #2", layer) != nullptr);
  CHECK_NOTHROW(open_tuning_file({.tuning_file = folder.write("empty", "")}, "Mine"));
  const auto refusal = contains("has no section [Mine] for this device, only [Some GPU #2]");
  CHECK_THROWS_WITH(open_tuning_file({.tuning_file = other}, "Mine"), refusal);

  setenv("INGOT_OPENCL_TUNING", other.c_str(), 1);
  CHECK_THROWS_WITH(open_tuning_file({}, "Mine"), refusal);
  setenv("INGOT_OPENCL_TUNING", (folder / "missing").c_str(), 1);
  CHECK_THROWS_WITH(open_tuning_file({}, "Mine"), contains("missing: No such file"));
  unsetenv("INGOT_OPENCL_TUNING");

  setenv("XDG_CONFIG_HOME", (folder / ".").c_str(), 1);
  CHECK_NOTHROW(open_tuning_file({}, "Mine"));
  TuningFile::update(ingot::opencl::default_tuning_file(), "Other", layer, {});
  CHECK(open_tuning_file({}, "Mine").find("Other", layer) != nullptr);
  unsetenv("XDG_CONFIG_HOME");
}

TEST_CASE("every key that the tuner writes can be read") {
  const ingot::Window window = ingot::Conv2d{.kernel = 3, .stride = 2}.window({1, 30, 9, 1});
  for (Problem problem : {convolution_problem(2, window.rows, window.columns, 4, 8, 4),
                          convolution_problem(2, window.rows, window.columns, 4, 8, 2, false),
                          matmul_problem({3, 10}, {3, 5}, true, false, false), layer}) {
    for (const auto type : {ingot::ElementType::f32, ingot::ElementType::f16, ingot::ElementType::i8}) {
      problem.type = type;
      const ScratchFolder folder;
      TuningFile::update(folder / "tuning", "A [B] #1", problem, {.m0 = 3});
      CHECK(TuningFile(folder / "tuning", false).find("A [B] #1", problem) != nullptr);
    }
  }
}

TEST_CASE("an update keeps comments, other devices, permissions and links") {
  using std::filesystem::perms;
  const ScratchFolder folder;
  const auto path = folder.write("tuning", opening + entry + "m0=3 # by hand\n# the end\n");
  std::filesystem::permissions(path, perms::owner_read | perms::owner_write);
  std::filesystem::create_symlink(path, folder / "link");
  TuningFile::update(path, "Other", layer, {.m0 = 5, .group_k = 2, .stages = 3, .splits = 2, .async_copy = true});
  TuningFile::update(folder / "link", "Some GPU #2", layer, {.m0 = 6});
  CHECK(contents_of(path) == opening + entry + "m0=6 n0=4 k0=4 group_m=8 group_n=8 # by hand\n# the end\n\n[Other]\n" +
                                 entry +
                                 "m0=5 n0=4 k0=4 group_m=8 group_n=8 group_k=2 stages=3 splits=2 async_copy=1\n");
  CHECK(std::filesystem::status(path).permissions() == (perms::owner_read | perms::owner_write));
}

TEST_CASE("a failed update names the cause and changes nothing") {
  const ScratchFolder folder;
  const auto path = folder.write("notes", "my notes");
  CHECK_THROWS_WITH(TuningFile::update(path, "GPU", layer, {}), contains("notes:1: a tuning file of this version"));
  CHECK_THROWS_WITH(TuningFile::update(path / "below", "GPU", layer, {}),
                    contains("could not write the tuning file") && contains("Not a directory"));
  CHECK(contents_of(path) == "my notes");
}

TEST_CASE("two processes that update one tuning file lose no entry") {
  const ScratchFolder folder;
  const std::filesystem::path path = folder / "new folder/tuning";
  const std::string devices[] = {"One", "Other"};
  REQUIRE(in_two_processes([&](int process) {
    for (int rows = 1; rows <= 30; ++rows) TuningFile::update(path, devices[process], dense(rows), {});
  }));
  const TuningFile file(path, false);
  for (int i = 0; i < 60; ++i) CHECK(file.find(devices[i % 2], dense(1 + i / 2)) != nullptr);
}

TEST_CASE("a file that two processes replace is always whole") {
  const ScratchFolder folder;
  const std::string versions[] = {std::string(100'000, 'a'), std::string(70'000, 'b')};
  CHECK(in_two_processes([&](int process) {
    for (int round = 0; round < 100; ++round) {
      if (replace_file(folder / "file", versions[process], false)) throw ingot::Error("the write failed");
      const std::string seen = contents_of(folder / "file");
      if (seen != versions[0] && seen != versions[1]) throw ingot::Error("a part of a file was seen");
    }
  }));
  CHECK(std::distance(std::filesystem::directory_iterator(folder / "."), {}) == 1);
}

TEST_CASE("no number in a tuning file gets past its range") {
  for_each_field([](std::string_view name, auto /*member*/) {
    for (const char* others : {"", "stages=2 ", "stages=2 k0=16 tensor_cores=1 "}) {
      for (const char* number : {"-1", "1025", "65536", "2147483647", "-2147483648", "4294967297", "1e3", "0x4", ""}) {
        CHECK_THROWS_WITH(configuration_in(opening + entry + others + std::string(name) + "=" + number),
                          contains("tuning:3: "));
      }
    }
  });
}

TEST_CASE("a bad tuning file is refused with its line and the cause") {
  const ScratchFolder folder;
  const auto load = configuration_in;
  CHECK_THROWS_WITH(load("ingot-opencl-tuning 2\n"), contains("tuning:1: a tuning file of this version starts with"));
  CHECK_THROWS_WITH(load({"\xFF\xFEi\0n\0", 6}), contains("save it as UTF-8"));
  CHECK_THROWS_WITH(load("ingot-opencl-tuning 1\n" + entry),
                    contains(":2: an entry must follow a line with its device"));
  CHECK_THROWS_WITH(load(opening + "[GPU"), contains(":3: a device's name must end with ']'"));
  CHECK_THROWS_WITH(load(opening + "m0=1"), contains("expected \"layer : configuration\""));
  CHECK_THROWS_WITH(load(opening + "pool f32 : m0=1"), contains("must start with convolution"));
  for (const char* key :
       {"matmul F32 batches=1 rows=196 columns=64 depth=32", "matmul f32 rows=196 columns=64 depth=32",
        "matmul f32 batches=1 rows=1,960 columns=64 depth=32",
        "matmul f32 batches=1 rows=196 columns=64 depth=32\xC2\xA0"}) {
    CHECK_THROWS_WITH(load(opening + key + " : m0=1"), contains("is not a layer, such as"));
  }
  CHECK_THROWS_WITH(load(opening + "depthwise f32 batches=1 rows=1 columns=1 depth=1 : m0=16 k0=32"),
                    contains("m0 times k0 must be at most 64"));
  CHECK_THROWS_WITH(load(opening + entry + "m0=two"), contains("\"m0=two\" is not name=integer"));
  CHECK_THROWS_WITH(load(opening + entry + "m0"), contains("\"m0\" is not name=integer"));
  CHECK_THROWS_WITH(load(opening + entry + "m1=2"), contains("\"m1\" is not a field"));
  CHECK_THROWS_WITH(load(opening + entry + "m0=0"), contains("m0 must be from 1 to 16"));
  CHECK_THROWS_WITH(load(opening + entry + "winograd=2"), contains("winograd must be 0 or 1"));
  CHECK_THROWS_WITH(load(opening + entry + "group_m=64"), contains(":3: the work group is too large for the device"));
  CHECK_THROWS_WITH(TuningFile(folder / "missing", false),
                    contains("could not read the tuning file") && contains("No such"));
  CHECK_THROWS_WITH(TuningFile(folder / ".", true), contains("it is not a file"));
}

}  // namespace tuning_file_test
