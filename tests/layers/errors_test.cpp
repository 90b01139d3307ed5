// The sentence that each layer gives for inputs or attributes that do not fit.
#include <climits>
#include <string>
#include <vector>

#include "ingot/graph/composites.hpp"
#include "support/catch.hpp"

namespace errors_test {

using namespace ingot;

// The dilation of one tap has no bound, and kernels would multiply it into their strides.
static_assert(Conv2d{.kernel = {1, 2}, .dilation = {INT_MAX, 3}}.window({1, 4, 4, 1}) ==
              Conv2d{.kernel = {1, 2}, .dilation = {1, 3}}.window({1, 4, 4, 1}));
static_assert(TransposedConv2d{.dilation = INT_MAX}.window({1, 4, 4, 1}).rows.dilation == 1);

namespace {

using Infos = std::vector<TensorInfo>;

TensorInfo f32(const Shape& shape) { return {ElementType::f32, shape}; }
TensorInfo f16(const Shape& shape) { return {ElementType::f16, shape}; }
TensorInfo i32(const Shape& shape) { return {ElementType::i32, shape}; }
TensorInfo flags(const Shape& shape) { return {ElementType::boolean, shape}; }

template <class L>
std::string error_of(const L& layer, const Infos& inputs) {
  Graph graph;
  std::vector<NodeId> from;
  for (const TensorInfo& input : inputs) from.push_back(graph.add_input(input));
  try {
    graph.add(layer, from, "mine");
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

void expect_sentence(const std::string& error, const std::string& words) { CHECK_THAT(error, contains(words)); }

template <class L>
void refuses(const L& layer, const Infos& inputs, const std::string& words) {
  expect_sentence(error_of(layer, inputs), words);
}

constexpr TensorInfo image{ElementType::f32, {1, 4, 4, 6}};
constexpr int huge = 1 << 30;

}  // namespace

TEST_CASE("an error names the layer, its kind, the cause and the inputs") {
  CHECK(error_of(Concat{}, {f32({2}), i32({3})}) ==
        "layer 'mine', concat: the inputs must have one element type; got f32[2] and i32[3]");
  CHECK(error_of(Tile{{2}}, {f32({2, 3})}) ==
        "layer 'mine', tile: the repeats need one number for each axis; got f32[2, 3]");
}

TEST_CASE("element types are checked") {
  refuses(Softmax{}, {i32({2})}, "must be f32");
  refuses(Dense{2, false}, {f32({3}), f16({2, 3})}, "must be f32");
  refuses(Activation{}, {i32({2})}, "must be f32");
  refuses(Elementwise{Op::add}, {f32({2}), i32({2})}, "one element type");
  refuses(Elementwise{Op::add}, {f16({2}), f16({2})}, "f32, f64 or integers");
  refuses(Elementwise{Op::exp}, {i32({2})}, "f32 or f64");
  refuses(Reduce{}, {flags({2})}, "f32, f64 or integers");
  refuses(CumulativeSum{}, {flags({2})}, "f32, f64 or integers");
  refuses(CompoundReduce{}, {i32({2})}, "f32 or f64");
  refuses(Compare{}, {f32({2}), i32({2})}, "one element type");
  refuses(Bitwise{}, {f32({2}), f32({2})}, "must be integers");
  refuses(Bitwise{BitOp::shift_left}, {flags({2}), flags({2})}, "must be integers");
  refuses(Select{}, {f32({2}), f32({2}), f32({2})}, "condition must be bool");
  refuses(Gather{}, {f32({2}), f32({2})}, "indices must be integers");
  refuses(ScatterNd{Combine::add}, {flags({2}), i32({1}), flags({})}, "f32, f64 or integers");
  refuses(OneHot{2}, {i32({2}), f32({}), i32({})}, "scalars of one type");
}

TEST_CASE("windows are checked") {
  refuses(Conv2d{1}, {f32({4, 4, 6})}, "four axes");
  refuses(Conv2d{0}, {image}, "filters must be at least 1");
  refuses(Conv2d{.filters = 4, .groups = 4}, {image}, "divide the input channels");
  refuses(Conv2d{.filters = 4, .groups = 3}, {image}, "divide the number of filters");
  refuses(Conv2d{.filters = 1, .kernel = 5}, {image}, "larger than the padded input");
  refuses(Conv2d{1}, {image, f32({1, 1, 1, 6})}, "number of inputs");
  refuses(Conv2d{1}, {image, f32({1, 6, 1, 1}), f32({1})}, "weights must have the shapes");
  refuses(Pool2d{.stride = 0}, {image}, "at least 1");
  refuses(Pool2d{.padding = -1}, {image}, "cannot be negative");
  refuses(Pool2d{.kernel = huge, .dilation = huge}, {image}, "2^30");
  refuses(TransposedConv2d{.filters = 1, .output_padding = -1}, {image}, "cannot be negative");
  refuses(TransposedConv2d{.filters = 1, .padding = 2}, {image}, "padding must leave some");
  refuses(TransposedConv2d{.filters = 1, .output_padding = huge}, {image}, "2^30");
  refuses(Resize{0}, {image}, "at least one row");
  refuses(Conv1d{1}, {image}, "three axes");
  refuses(Conv1d{1}, {f32({1, 4, 6}), f32({1, 6, 1}), f32({1})}, "weights must have the shapes");
  refuses(Conv3d{{1}, {5}}, {f32({1, 4, 4, 4, 1})}, "larger than the padded input");
  refuses(Conv3d{{1}, {1025}}, {f32({1, 2000, 1, 1, 1})}, "at most 1,024 taps");
  refuses(TransposedConv3d{{1}, {1025}}, {f32({1, 1, 1, 1, 1})}, "at most 1,024 taps");
  refuses(Pool3d{}, {image}, "five axes");
  refuses(LpPool2d{.power = 0}, {image}, "power");
  refuses(DepthToSpace{}, {image}, "divide the channels");
  refuses(SpaceToDepth{3}, {image}, "divide the image");
  refuses(SpaceToBatch{0}, {image}, "block must be at least 1");
  refuses(BatchToSpace{}, {image}, "divide the batch");
}

TEST_CASE("axes and shapes are checked") {
  refuses(Softmax{4}, {image}, "axis must be one of");
  refuses(Reduce{.axes = {3, -1}}, {image}, "each named once");
  refuses(Normalise{.axes = {-5}}, {image}, "axes must be the input's");
  refuses(GroupNorm{4}, {image}, "divide the channels");
  refuses(Elementwise{Op::add}, {f32({2}), f32({3})}, "must broadcast");
  refuses(Select{}, {flags({3}), f32({2}), f32({})}, "must broadcast");
  refuses(Broadcast{{huge, 1, 1, 1}}, {image}, "2^30");
  refuses(MatMul{}, {f32({2, 3}), f32({2, 3})}, "columns of the first");
  refuses(Concat{0}, {f32({2, 3}), f32({2, 4})}, "equal in every axis");
  refuses(Reshape{{5, -1}}, {image}, "as many elements");
  refuses(Transpose{{0, 0}}, {f32({2, 3})}, "each axis of the input once");
  refuses(Slice{{1}, {2}}, {f32({2})}, "inside the input");
  refuses(Pad{{-1}, {0}}, {f32({2})}, "cannot be negative");
  refuses(Stack{2}, {f32({2})}, "new axis");
  refuses(Gather{}, {image, i32({1, 1, 1, 1})}, "at most 6 axes");
  refuses(Gather{1, 1}, {f32({2, 3}), i32({3})}, "batch axes");
  refuses(GatherElements{}, {f32({2, 3}), i32({2, 4})}, "outreach");
  refuses(GatherNd{}, {f32({2}), i32({2})}, "longer than the data has axes");
  refuses(ScatterElements{}, {f32({2}), i32({2}), f32({1})}, "updates must have");
  refuses(TopIndices{7}, {image}, "count cannot exceed");
  refuses(RoiAlign{}, {image, f32({3, 5}), i32({3})}, "[boxes, 4]");
  refuses(DeformedWindows{}, {image, image}, "offsets must be");
  refuses(NonMaxSuppression{}, {f32({1, 3, 4}), f32({1, 3, 2})}, "[batch, classes, boxes]");
  refuses(Recurrence{}, {f32({2, 1, 8}), f32({2, 8}), f32({2, 1, 2})}, "recurrent weight");
  refuses(Recurrence{}, {f32({2, 1, 8}), f32({8, 2}), f32({1, 1, 2})}, "first state");
  refuses(DetectionPostProcess{2}, {f32({1, 3, 4}), f32({1, 3, 4}), f32({3, 4})}, "one class more");
}

TEST_CASE("equations are checked") {
  const TensorInfo matrix = f32({2, 3});
  refuses(Einsum{"ij,jk"}, {matrix}, "one term for each input");
  refuses(Einsum{"i"}, {matrix}, "one label for each axis");
  refuses(Einsum{"ij,jk"}, {matrix, matrix}, "one extent");
  refuses(Einsum{"ij->k"}, {matrix}, "must be in an input");
  refuses(Einsum{"ij->ii"}, {matrix}, "named once");
  refuses(Einsum{"i1"}, {matrix}, "only letters");
  refuses(Einsum{"abcd,efgh"}, {image, image}, "at most 6 axes");
  CHECK_THROWS_WITH(Einsum::of(std::string(64, 'a')), contains("63 characters"));
}

}  // namespace errors_test
