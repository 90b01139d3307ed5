// Small steps of a transformer as the phases of one launch. language_test.cpp has those of a decoder.
#include <string>
#include <vector>

#include "backends/opencl/forced.hpp"
#include "backends/opencl/pretence.hpp"
#include "ingot/graph/composites/attention.hpp"
#include "ingot/graph/composites/norms.hpp"
#include "support/catch.hpp"

namespace merging_test {

using namespace ingot;
using namespace testing;

TEST_CASE("a source in its own scope has its declarations renamed and its macros ended") {
  using detail::opencl::names_declared_in;
  using Names = std::vector<std::string>;
  CHECK(names_declared_in("INLINE local float* slot(int i) { return f(i); }", {}) == Names{"slot"});
  CHECK(names_declared_in("static __attribute__((noinline)) int g(void) {", {}) == Names{"g"});
  CHECK(names_declared_in("  INLINE int read_##name(int i) {", {"f32", "u8"}) == Names{"read_f32", "read_u8"});
  CHECK(names_declared_in("enum { A = 1, B };  // Bits, two.", {}) == Names{"A", "B"});
  CHECK(names_declared_in("typedef struct {", {}).empty());
  CHECK(detail::opencl::in_own_scope("#define F(x) x\n} Row;\n", {}, "_2") ==
        "#define Row Row_2\n#define F(x) x\n} Row;\n#undef F\n#undef Row\n");
}

TEST_CASE("a small encoder's layer in f16 is one launch from its attention on", "[probed]") {
  CaseBuilder builder(1);
  const auto with_weights = [&](const auto& layer, Value x) { return Value{x.graph, builder.add(layer, x.id)}; };
  Value x{&builder.graph(), builder.input({1, 37, 32})};
  const auto heads = [&] { return with_weights(Dense{32}, x).reshaped({1, 37, 2, 16}); };
  const Value queries = heads();
  const Value keys = heads();
  x = x + with_weights(Dense{32}, queries.then(Attention{}, keys, heads()).reshaped({1, 37, 32}));
  x = x.then(LayerNorm{}, Value{x.graph, builder.constant({32})}, Value{x.graph, builder.constant({32})});
  const Case given = builder.finish({with_weights(Dense{24}, x).map(Op::gelu).id});

  const Pretence units(CL_DEVICE_MAX_COMPUTE_UNITS, cl_uint{16});
  const Pretence kind(CL_DEVICE_TYPE, cl_device_type{CL_DEVICE_TYPE_CPU});
  constexpr opencl::Configuration four_warps{
      .m0 = 2, .k0 = 32, .group_m = 16, .group_n = 8, .stages = 2, .tensor_cores = true};
  CHECK(forced::error_of(given, forced::options_for(Precision::f16, four_warps), 2) < half_tolerance);
}

}  // namespace merging_test
