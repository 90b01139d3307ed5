// Each composite against values from PyTorch in double precision, or from its definition where that lacks it.
#include <cstdint>
#include <limits>

#include "ingot/graph/composites.hpp"
#include "support/catch.hpp"
#include "support/single_layer.hpp"

namespace composites_test {

using namespace ingot;
using namespace testing;

constexpr float infinity = std::numeric_limits<float>::infinity();

TEST_CASE("1-D and 3-D convolutions") {
  expect_layer(Conv1d{.filters = 2, .kernel = 2, .stride = 2, .dilation = 2, .padding = {2, 0}},
               {pattern({1, 5, 2}), pattern({2, 2, 2}, 3), pattern({2}, 1)},
               tensor_of({1, 3, 2}, {-15, 29, 26, -30, -34, 32}));
  expect_layer(
      TransposedConv1d{.filters = 1, .kernel = 3, .stride = 2, .padding = 1, .output_padding = 1, .bias = false},
      {pattern({1, 3, 2}), pattern({1, 3, 2}, 3)}, tensor_of({1, 6, 1}, {-11, 9, -17, -25, 10, 4}));
  expect_layer(
      Conv3d{{.filters = 2, .kernel = {2, 1}, .groups = 2}, {.kernel = 2, .stride = 2, .dilation = 2, .padding = 1}},
      {pattern({2, 4, 2, 2, 2}), pattern({2, 2, 2, 1, 1}, 3), pattern({2}, 1)},
      tensor_of({2, 2, 1, 2, 2}, {-14, -15, -20, 26, 0, -5, 36, 4, 11, 25, 5, 22, -18, 7, -15, -17}));
  expect_layer(TransposedConv3d{{.filters = 1, .kernel = {2, 1}},
                                {.kernel = 2, .stride = 3, .dilation = 2, .padding = 1, .output_padding = 2}},
               {pattern({2, 2, 1, 1, 2}), pattern({1, 2, 2, 1, 2}, 3), pattern({1}, 1)},
               tensor_of({2, 6, 2, 1, 1}, {-4, -4, -24, 22,  25,  -21, -4, -4, -12, 19,  -4, -4,
                                           -4, -4, 0,   -17, -12, 0,   -4, -4, 12,  -20, -4, -4}));
}

TEST_CASE("1-D, 3-D and Lp pools") {
  expect_layer(Pool1d{.kernel = 2, .ceil_mode = true}, {pattern({1, 5, 2})},
               tensor_of({1, 3, 2}, {-2, 5, 4, 0, -4, 3}));
  expect_layer(Pool3d{{.kernel = 2}, {.kernel = 2}}, {pattern({2, 3, 2, 2, 2})},
               tensor_of({2, 2, 1, 1, 2}, {5, 5, 5, 4, 5, 5, 5, 5}));
  expect_layer(
      Pool3d{{.kernel = 2, .ceil_mode = true, .pooling = Pooling::average}, {.kernel = 3, .stride = 2, .padding = 1}},
      {pattern({1, 4, 3, 2, 1})}, tensor_of({1, 3, 2, 1, 1}, {0.375F, -2, 0.5833333F, -1.333333F, -0.5F, -1.5F}));
  expect_layer(LpPool2d{{.kernel = 2, .ceil_mode = true}, 3}, {pattern({1, 3, 4, 1})},
               tensor_of({1, 2, 2, 1}, {5.440122F, 5.818648F, 4.497941F, 5.013298F}));
  expect_layer(LpPool2d{{.kernel = 2, .padding = same}, 2, true}, {pattern({1, 3, 4, 1})},
               tensor_of({1, 2, 2, 1}, {3.122499F, 3.354102F, 3.535534F, 3.605551F}));
}

TEST_CASE("norms") {
  expect_layer(LayerNorm{0.5F, 1}, {pattern({2, 2, 2}), pattern({2, 2}, 1), pattern({2, 2}, 2)},
               tensor_of({2, 2, 2}, {2.163978F, 5.549193F, 0.5163978F, -10.45497F, -3.7698F, -0.04145188F, -1.347151F,
                                     -3.03775F}));
  expect_layer(LayerNorm{0.5F, -1, false, Statistic::rms}, {pattern({2, 3}), pattern({3}, 1)},
               tensor_of({2, 3}, {5.897678F, 1.769303F, 0.5897678F, -5.733822F, 0.8600733F, 0.8600733F}));
  expect_layer(GroupNorm{2}, {pattern({1, 2, 4}), pattern({4}, 1), pattern({4}, 2)},
               tensor_of({1, 2, 4}, {2.242221F, 7.407444F, 1.310555F, -9.679073F, -6.145333F, 2.165223F, -0.7863332F,
                                     -0.9420377F}));
  expect_layer(GroupNorm{}, {pattern({2, 3, 1, 2}), pattern({2}, 1), pattern({2}, 2)},
               tensor_of({2, 3, 1, 2}, {1.898975F, 4.606091F, -3, 7.333502F, -7.898975F, 0.06040689F, -8.252791F,
                                        4.606091F, 1.444669F, 7.333502F, -2.191878F, 0.06040689F}));
  expect_layer(
      LocalResponseNorm{3, 0.5F, 0.75F, 2, 1}, {pattern({1, 4, 2})},
      tensor_of({1, 4, 2}, {-1.183029F, 0.4732118F, -0.4647362F, 1.019427F, 0.2784377F, -0.6511279F, 1.227086F, 0}));
}

TEST_CASE("compound reductions") {
  expect_layer(CompoundReduce{Compound::l1, {1}}, {tensor_of({2, 2}, {3, -1, 2, 5})}, list_of({4, 7}));
  expect_layer(CompoundReduce{Compound::l2, {1}}, {tensor_of({2, 2}, {3, -1, 2, 5})}, list_of({3.162278F, 5.385165F}));
  expect_layer(CompoundReduce{Compound::sum_of_squares, {1}}, {tensor_of({2, 2}, {3, -1, 2, 5})}, list_of({10, 29}));
  expect_layer(CompoundReduce{Compound::log_sum, {1}}, {tensor_of({2, 2}, {3, -1, 2, 5})},
               list_of({0.6931472F, 1.94591F}));
  expect_layer(CompoundReduce{Compound::log_sum_exp, {1}},
               {tensor_of({3, 2}, {1000, 999, -infinity, -infinity, infinity, 0})},
               list_of({1000.313F, -infinity, infinity}));
  expect_layer(ArgReduce{0}, {pattern({4, 2})}, list_of<std::int64_t>({3, 1}));
  expect_layer(ArgReduce{-1, true, true}, {pattern({2, 4})}, tensor_of<std::int64_t>({2, 1}, {0, 1}));
}

TEST_CASE("rare activations") {
  const TensorData x = list_of({-2.5F, -0.5F, 0.25F, 3.5F});
  expect_layer(Activation{Curve::selu, 1.6732632F, 1.050701F}, {x},
               list_of({-1.613786F, -0.6917582F, 0.2626752F, 3.677453F}));
  expect_layer(Activation{Curve::celu, 2}, {x}, list_of({-1.42699F, -0.4423984F, 0.25F, 3.5F}));
  expect_layer(Activation{Curve::softsign}, {x}, list_of({-0.7142857F, -0.3333333F, 0.2F, 0.7777778F}));
  expect_layer(Activation{Curve::mish}, {x}, list_of({-0.1968162F, -0.2207438F, 0.1695724F, 3.493991F}));
  expect_layer(Activation{Curve::thresholded_relu, 0.25F}, {x}, list_of({0, 0, 0, 3.5F}));
  expect_layer(Activation{Curve::shrink, 0.5F, 0.5F}, {x}, list_of({-2, 0, 0, 3}));
}

TEST_CASE("repetition and masks") {
  expect_layer(Tile{{2, 2}}, {tensor_of<std::int64_t>({2, 2}, {1, 2, 3, 4})},
               tensor_of<std::int64_t>({4, 4}, {1, 2, 1, 2, 3, 4, 3, 4, 1, 2, 1, 2, 3, 4, 3, 4}));
  expect_layer(Reverse{{-1}}, {pattern({2, 3})}, tensor_of({2, 3}, {-2, 2, -5, -3, 1, 5}));
  expect_layer(Stack{-1}, {pattern({3}), pattern({3}, 1)}, tensor_of({3, 2}, {-5, -4, 2, 3, -2, -1}));
  expect_layer(OneHot{3, 0, true}, {list_of<std::int64_t>({1, -1}), tensor_of({}, {5}), tensor_of({}, {2})},
               tensor_of({3, 2}, {2, 2, 5, 2, 2, 5}));
  expect_layer(OneHot{2}, {list_of<std::int32_t>({-1, 2, 1}), tensor_of({}, {1}), tensor_of({}, {0})},
               tensor_of({3, 2}, {0, 0, 0, 0, 0, 1}));
  expect_layer(Triangle{true, 1}, {pattern({2, 2, 3})}, tensor_of({2, 2, 3}, {0, 2, -2, 0, 0, -3, 0, 0, -4, 0, 0, -5}));
  expect_layer(Triangle{false, -1}, {pattern({3, 2})}, tensor_of({3, 2}, {0, 0, -2, 0, 1, -3}));
}

TEST_CASE("blocks") {
  expect_layer(DepthToSpace{2, BlockOrder::channels_outer}, {pattern({1, 1, 2, 8})},
               tensor_of({1, 2, 4, 2}, {-5, 1, 2, -3, -4, 2, 3, -2, -2, 4, 5, 0, -1, 5, -5, 1}));
  expect_layer(SpaceToDepth{2, BlockOrder::channels_outer}, {pattern({1, 2, 4, 2})},
               tensor_of({1, 1, 2, 8}, {-5, -2, -4, -1, 2, 5, 3, -5, 1, 4, 2, 5, -3, 0, -2, 1}));
  const TensorData deep = tensor_of({1, 1, 2, 4}, {1, 2, 5, 6, 3, 4, 7, 8});
  const TensorData wide = tensor_of({1, 2, 4, 1}, {1, 2, 3, 4, 5, 6, 7, 8});
  expect_layer(DepthToSpace{}, {deep}, wide);
  expect_layer(SpaceToDepth{}, {wide}, deep);
  const TensorData batched = tensor_of({4, 1, 3, 1}, {0, 2, 4, 1, 3, 0, 0, 6, 8, 5, 7, 0});
  expect_layer(SpaceToBatch{2, {0, 1}}, {wide}, batched);
  expect_layer(BatchToSpace{2, {0, 1}}, {batched}, wide);
}

TEST_CASE("einsum") {
  expect_layer(Einsum{"bij,bjk->bki"}, {pattern({2, 2, 3}), pattern({2, 3, 2}, 1)},
               tensor_of({2, 2, 2}, {14, -27, -21, 16, 20, 18, 20, 19}));
  expect_layer(Einsum{"ij,jk"}, {pattern({2, 3}), pattern({3, 2}, 1)}, tensor_of({2, 2}, {14, -21, -27, 16}));
  expect_layer(Einsum{"ba"}, {pattern({2, 3})}, tensor_of({3, 2}, {-5, 5, 2, 1, -2, -3}));
  expect_layer(Einsum{"i,j->ij"}, {pattern({2}), pattern({3}, 1)}, tensor_of({2, 3}, {20, -15, 5, -8, 6, -2}));
  expect_layer(Einsum{"iji->ij"}, {pattern({2, 3, 2})}, tensor_of({2, 3}, {-5, -2, 1, 0, 3, -5}));
  expect_layer(Einsum{"ii"}, {pattern({3, 3})}, tensor_of({}, {-8}));
  expect_layer(Einsum{"...ij, ...j -> ...i"}, {pattern({2, 1, 2, 3}), pattern({2, 3}, 1)},
               tensor_of({2, 2, 2}, {28, -14, 33, -17, -12, -10, -12, -7}));
  expect_layer(Einsum{"ia,ij,jkb,k->i"}, {pattern({2, 2}), pattern({2, 3}, 1), pattern({3, 2, 2}, 2), pattern({2}, 3)},
               list_of({-141, 312}));
  expect_layer(Einsum{"ij,ij->j"}, {pattern({1, 2}), pattern({3, 2}, 1)}, list_of({15, -8}));
}

TEST_CASE("a recurrent layer gives the same in single steps as over a sequence") {
  for (const Cell cell : {Cell::rnn, Cell::gru, Cell::gru_reset_after, Cell::lstm, Cell::peephole_lstm}) {
    const Recurrence layer{cell};
    const int width = 3 * layer.gates();
    const TensorData x = pattern({2, 2, 4}, 0, 0.25F);
    Tensors inputs{x, pattern({width, 4}, 1, 0.125F), pattern({width}, 2, 0.125F), pattern({width, 3}, 3, 0.125F),
                   pattern({layer.states(), 2, 3}, 4, 0.25F)};
    if (layer.has_extra()) inputs.push_back(pattern(layer.is_lstm() ? Shape{3, 3} : Shape{3}, 5, 0.25F));
    const TensorData whole = run_layer(Recurrent{layer}, inputs);
    for (int step = 0; step < 2; ++step) {
      inputs[0] = run_layer(slice_along(x.shape(), 0, step, 1), {x});
      const TensorData state = run_layer(Recurrent{layer}, inputs);
      expect_layer(slice_along(whole.shape(), 1, step, 1), {whole}, state);
      inputs[4] = state.reshaped(inputs[4].shape());
    }
  }
}

TEST_CASE("detection post-process") {
  // The first two boxes overlap by 1/3. The third moves down by half its height, and its width doubles.
  const Tensors inputs{tensor_of({1, 3, 4}, {0, 0, 0, 0, 0, 0, 0, 0, 5, 0, 0, 3.465736F}),
                       tensor_of({1, 3, 3}, {9, 8, 1, 9, 2, 7, 9, 3, 0}),
                       tensor_of({3, 4}, {1, 1, 2, 2, 1, 2, 2, 2, 9, 9, 2, 2})};
  DetectionPostProcess layer{.classes = 2, .max_detections = 3, .score_threshold = 3, .iou_threshold = 0.3F};
  expect_layer(layer, inputs, tensor_of({3, 7}, {0, 0, 2, 2, 0, 8, 1, 9, 7, 11, 11, 0, 3, 1, 0, 0, 0, 0, 0, 0, 0}));
  layer.detections_per_class = 3;
  expect_layer(layer, inputs, tensor_of({3, 7}, {0, 0, 2, 2, 0, 8, 1, 0, 1, 2, 3, 1, 7, 1, 9, 7, 11, 11, 0, 3, 1}));
}

}  // namespace composites_test
