// Clang lets a kernel use words that OpenCL C reserves, and other compilers do not. None of this needs a device.
#include <cstddef>
#include <filesystem>
#include <set>
#include <string>
#include <string_view>

#include "backends/opencl/device.hpp"
#include "support/catch.hpp"

namespace reserved_words_test {

using namespace testing;

namespace {

/// Section 6.1.4 of OpenCL 1.2, and the keywords of later versions and of GNU C.
std::set<std::string> reserved_words() {
  std::set<std::string> words{"quad",     "complex", "imaginary", "ulonglong",   "generic",      "uniform", "pipe",
                              "vec_step", "queue_t", "ndrange_t", "clk_event_t", "reserve_id_t", "asm",     "typeof"};
  const std::string widths[] = {"2", "3", "4", "8", "16"};
  for (const std::string& n : widths) {
    words.insert({"quad" + n, "bool" + n, "ulonglong" + n});
    for (const std::string& m : widths) {
      for (std::string type : {"float", "double"}) words.insert(type.append(n).append("x").append(m));
    }
  }
  return words;
}

/// The words of the OpenCL C in a header, outside its comments.
void collect_words(std::string_view header, std::set<std::string>& words) {
  using ingot::detail::opencl::is_word_character;
  for (std::size_t at = 0; (at = header.find("R\"cl(", at)) != std::string_view::npos;) {
    std::string word;
    for (const std::size_t end = header.find(")cl\"", at); at <= end; ++at) {
      if (header.substr(at, 2) == "//") at = header.find('\n', at);
      if (is_word_character(header[at]) || header[at] == '_') {
        word += header[at];
      } else {
        words.insert(word);
        word.clear();
      }
    }
  }
}

}  // namespace

TEST_CASE("no kernel uses a reserved word") {
  std::set<std::string> words;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(INGOT_INCLUDE_DIRECTORY)) {
    if (entry.is_regular_file()) collect_words(contents_of(entry.path()), words);
  }
  REQUIRE(words.contains("dot_depthwise"));
  REQUIRE(words.contains("wrong_buffer"));  // The tuner has a kernel too.
  for (const std::string& word : reserved_words()) {
    CAPTURE(word);
    CHECK(!words.contains(word));
  }
}

}  // namespace reserved_words_test
