// A rename that fails after others were made, and signals. tests/cli has the failures that come before any rename.
#include "ingot/formats/output_folder.hpp"

#if !defined(_WIN32)
#include <sys/wait.h>
#include <unistd.h>
#endif

#include <csignal>
#include <filesystem>
#include <iterator>
#include <ostream>

#include "formats/files.hpp"
#include "support/catch.hpp"

namespace output_folder_test {

TEST_CASE("a commit that fails half way puts the older files back") {
  const TemporaryFolder folder;
  const std::filesystem::path replaced = folder.write("replaced", "older");
  {
    ingot::detail::OutputFolder files(folder.path());
    for (const char* name : {"replaced", "added", "blocked"})
      files.write(name, [](std::ostream& out) { out << "newer"; });
    std::filesystem::create_directory(folder.path() / "blocked");
    CHECK_THROWS_WITH(files.commit(), contains("cannot save") && contains("blocked"));
  }
  CHECK(read_file(replaced) == "older");
  CHECK(std::distance(std::filesystem::directory_iterator(folder.path()), {}) == 2);
}

#if !defined(_WIN32)
TEST_CASE("a signal in the middle of a write leaves no draft and no new folder") {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    const TemporaryFolder folder;
    const pid_t child = fork();
    if (child == 0) {
      std::signal(signal, SIG_DFL);
      ingot::discard_drafts_on_signals();
      ingot::detail::OutputFolder files(folder.path() / "new" / "deeper");
      files.write("first", [](std::ostream& out) { out << "whole"; });
      files.write("second", [signal](std::ostream& /*out*/) { std::raise(signal); });
      _exit(0);
    }
    int status = 0;
    REQUIRE(waitpid(child, &status, 0) == child);
    CHECK((WIFSIGNALED(status) && WTERMSIG(status) == signal));
    CHECK(std::filesystem::is_empty(folder.path()));
  }
}
#endif

}  // namespace output_folder_test
