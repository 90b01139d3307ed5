// Recognising devices, and the table's look-up. None of this needs a device.
#include "ingot/backends/opencl/tuning/selection.hpp"

#include <string>

#include "backends/opencl/device.hpp"
#include "support/catch.hpp"

namespace selection_test {

using namespace ingot::detail::opencl;
using testing::ScratchFolder;

namespace {

constexpr Limits phone{.image_width = 8192, .image_height = 8192};
constexpr Limits h200{.work_group_size = 1024, .local_bytes = 48 * 1024, .compute_units = 132, .async_copy = true};

constexpr Identity gpu(std::string_view name, std::string_view vendor) { return identify(name, vendor, false); }

Problem convolution(int batch, int extent, int inputs, int outputs, int kernel, int groups = 1) {
  const ingot::Window window = ingot::Conv2d{.kernel = kernel, .padding = ingot::same}.window({1, extent, extent, 1});
  return convolution_problem(batch, window.rows, window.columns, inputs, outputs, groups);
}

Choice choose(const Problem& problem, const Identity& device, const Limits& limits, const TuningFile& file = {}) {
  return choose_configuration(problem, "Some GPU #2", device, limits, file);
}

const Problem layer = convolution(1, 14, 32, 64, 1);
const std::string opening = "ingot-opencl-tuning 1\n[Some GPU #2]\n";
const std::string entry = "convolution f32 batches=1 rows=196 columns=64 depth=32 : ";

}  // namespace

static_assert(gpu("NVIDIA H200", "NVIDIA Corporation") == Identity{Vendor::nvidia, Family::hopper, "H200"});
static_assert(gpu("NVIDIA H100 80GB HBM3", "NVIDIA Corporation") == Identity{Vendor::nvidia, Family::hopper, "H100"});
static_assert(gpu("NVIDIA GH200 480GB", "NVIDIA Corporation").model == "GH200");
static_assert(gpu("Tesla T4", "NVIDIA Corporation") == Identity{Vendor::nvidia});
static_assert(gpu("Mali-G71", "ARM") == Identity{Vendor::arm, Family::bifrost, "G71"});
static_assert(gpu("Mali-G52 r1p0", "ARM") == Identity{Vendor::arm, Family::bifrost, "G52"});
static_assert(gpu("Mali-G710 r0p0", "ARM") == Identity{Vendor::arm, Family::valhall, "G710"});
static_assert(gpu("Mali-G715-Immortalis MC11 r1p2", "ARM").family == Family::valhall);
static_assert(gpu("Mali-LODX r0p0", "ARM").family == Family::valhall);
static_assert(gpu("Mali-T860", "ARM") == Identity{Vendor::arm});
static_assert(gpu("QUALCOMM Adreno(TM)", "QUALCOMM") == Identity{Vendor::qualcomm, Family::adreno});
static_assert(gpu("Intel(R) Iris(R) Xe Graphics", "Intel(R) Corporation") == Identity{Vendor::intel});
static_assert(gpu("gfx1030", "Advanced Micro Devices, Inc.") == Identity{Vendor::amd});
static_assert(gpu("Apple M1", "Apple") == Identity{});
static_assert(identify("pthread-haswell-AMD EPYC", "AuthenticAMD", true) == Identity{.family = Family::cpu});

TEST_CASE("only Hopper and CPU rows claim to be measured, and all are well formed") {
  for (const TableRow& row : table) {
    CHECK(row.measured == (row.device.family == Family::hopper || row.device.family == Family::cpu));
    REQUIRE(!row.candidates.empty());
    for (const Configuration& candidate : row.candidates) CHECK(malformation(row.operation, candidate).empty());
  }
}

TEST_CASE("the look-up goes from the user's file to model, family, vendor and default") {
  const ScratchFolder folder;
  const TuningFile file(folder.write("tuning", opening + entry + "m0=7"), false);
  const Identity g71 = gpu("Mali-G71", "ARM");
  CHECK(choose(layer, g71, phone, file).origin == Origin::tuning_file);
  CHECK(choose(layer, g71, phone, file).configuration.m0 == 7);
  CHECK(choose(convolution(2, 14, 32, 64, 1), g71, phone, file).origin == Origin::model);
  CHECK(choose_configuration(layer, "Another GPU", g71, phone, file).origin == Origin::model);
  CHECK(choose(layer, gpu("Mali-G76", "ARM"), phone).origin == Origin::family);
  CHECK(choose(layer, gpu("Tesla T4", "NVIDIA Corporation"), h200).origin == Origin::vendor);
  CHECK(choose(convolution(1, 14, 32, 32, 3, 32), g71, phone).origin == Origin::vendor);
  CHECK(choose(layer, {}, phone).origin == Origin::fallback);
}

TEST_CASE("a row follows the shape's class and the device's limits") {
  const Identity g76 = gpu("Mali-G76", "ARM");
  CHECK(choose(layer, g76, phone).configuration.weight_image);
  CHECK(!choose(layer, g76, {}).configuration.weight_image);
  CHECK(!choose(layer, gpu("Mali-G71", "ARM"), phone).configuration.weight_image);
  CHECK(choose(layer, g76, phone).configuration.m0 == 2);
  CHECK(choose(convolution(1, 14, 32, 16, 1), g76, phone).configuration.m0 == 1);
  CHECK(choose(convolution(1, 7, 32, 64, 1), gpu("Mali-G78", "ARM"), phone).configuration.k0 == 16);
  CHECK(choose(layer, g76, {.work_group_size = 2}).configuration.work_group_size() == 1);
}

TEST_CASE("on Hopper the cost model fits the tile to the amount of work") {
  const auto on_hopper = [](const Problem& problem) {
    return choose(problem, gpu("NVIDIA H200", "NVIDIA Corporation"), h200).configuration;
  };
  CHECK(on_hopper(convolution(32, 28, 128, 128, 3)).winograd);
  CHECK(!on_hopper(convolution(1, 20, 16, 16, 3)).winograd);
  const Configuration large = on_hopper(matmul_problem({3000, 3000}, {3000, 3000}, false, false, false));
  CHECK(large.tile_rows() * large.tile_columns() >= 64 * 64);
  CHECK(large.splits == 1);
  const Configuration deep = on_hopper(convolution(1, 5, 3000, 200, 1));
  CHECK(deep.group_k * deep.splits >= 8);
}

TEST_CASE("halves and bytes take the instructions that a device has, and the f32 rows where it has none") {
  const Identity hopper = gpu("NVIDIA H200", "NVIDIA Corporation");
  Limits probed = h200;
  probed.tensor_cores = true;
  probed.dot_instruction = DotInstruction::nvidia;
  Problem narrow = layer;
  CHECK(!choose(narrow, hopper, probed).configuration.tensor_cores);
  for (const ingot::ElementType type : {ingot::ElementType::f16, ingot::ElementType::i8}) {
    narrow.type = type;
    CHECK(choose(narrow, hopper, probed).configuration.tensor_cores);
    CHECK(!choose(narrow, hopper, h200).configuration.tensor_cores);
  }
  probed.tensor_cores = false;
  CHECK(choose(narrow, hopper, probed).configuration.dot_product);
  CHECK(choose(narrow, gpu("Mali-G76", "ARM"), probed).configuration.dot_product);
  CHECK(!choose(narrow, gpu("Mali-G76", "ARM"), phone).configuration.dot_product);
}

TEST_CASE("a GPU with half arithmetic uses it for halves alone, and a CPU does not") {
  const Identity mali = identify("Mali-G710", "ARM", false);
  Problem halves = layer;
  halves.type = ingot::ElementType::f16;
  CHECK(choose(halves, mali, {.half_sums = true}).configuration.half_sums);
  CHECK(!choose(halves, mali, {}).configuration.half_sums);
  CHECK(!choose(layer, mali, {.half_sums = true}).configuration.half_sums);
  CHECK(!choose(halves, identify("Zen", "AMD", true), {.is_cpu = true, .half_sums = true}).configuration.half_sums);
}

TEST_CASE("warp groups, and tiles beyond the reported local memory, are picked only where a probe has found them") {
  const Identity hopper = gpu("NVIDIA H100", "NVIDIA Corporation");
  Limits probed = h200;
  probed.tensor_cores = true;
  for (const bool found : {false, true}) {
    probed.warp_groups = found;
    Problem dense = matmul_problem({3000, 640}, {2560, 640}, false, true, true);
    dense.type = ingot::ElementType::f16;
    const Configuration picked = choose(dense, hopper, probed).configuration;
    CHECK(picked.warp_groups == found);
    CHECK((4 * local_floats(dense, picked) > h200.local_bytes) == found);
    dense.constant_right = false;
    CHECK(!choose(dense, hopper, probed).configuration.warp_groups);
  }
}

TEST_CASE("on Hopper, narrow batches and wide depthwise windows have rows of their own") {
  const auto on_hopper = [](const Problem& problem) {
    return choose(problem, gpu("NVIDIA H200", "NVIDIA Corporation"), h200).configuration;
  };
  CHECK(on_hopper(convolution(4, 40, 96, 96, 3, 24)).n0 == 4);
  CHECK(on_hopper(convolution(4, 40, 96, 96, 3, 24)).group_batches > 1);
  CHECK(on_hopper(convolution(4, 40, 96, 96, 3, 2)).group_batches == 1);
  CHECK(on_hopper(matmul_problem({50'000, 3, 3}, {50'000, 3, 3}, false, false, false)).group_batches > 1);
  CHECK(on_hopper(convolution(8, 49, 96, 96, 21, 96)).m0 == 7);
}

TEST_CASE("on Hopper a depthwise convolution joins the one before it where launches set the pace") {
  const auto is_fused = [](int batch, const Identity& device) {
    const Problem pair = with_depthwise(convolution(batch, 20, 48, 200, 1), convolution(batch, 20, 200, 200, 3, 200));
    return choose_patched_configuration(pair, device, h200).has_value();
  };
  CHECK(is_fused(2, gpu("NVIDIA H200", "NVIDIA Corporation")));
  CHECK(!is_fused(200, gpu("NVIDIA H200", "NVIDIA Corporation")));
  CHECK(!is_fused(2, gpu("Mali-G76", "ARM")));
}

TEST_CASE("an entry that was tuned on signed weights is passed over for wider ones, which have the same key") {
  const ScratchFolder folder;
  Problem depthwise = convolution(1, 14, 32, 32, 3, 32);
  depthwise.type = ingot::ElementType::i8;
  const TuningFile file(folder.write("tuning", opening + tuning_key(depthwise) + " : dot_product=1"), false);
  CHECK(choose(depthwise, {}, phone, file).origin == Origin::tuning_file);
  depthwise.wide_weights = true;
  CHECK(choose(depthwise, {}, phone, file).origin == Origin::fallback);
}

}  // namespace selection_test
