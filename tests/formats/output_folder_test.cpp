// A rename that fails after others were made. tests/cli has the failures that come before any.
#include "ingot/formats/output_folder.hpp"

#include <filesystem>
#include <iterator>
#include <ostream>

#include "formats/files.hpp"
#include "support/catch.hpp"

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
