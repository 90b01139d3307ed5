// The entry point of every test program.
#define CATCH_CONFIG_RUNNER
#include "support/catch.hpp"

int main(int argc, char** argv) {
  constexpr int skipped = 77;
  if (Catch::Session().run(argc, argv) != 0) return 1;
  return has_skipped ? skipped : 0;
}
