// The tables in which TFLite's operators keep their options, with the names of their fields.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>

#include "ingot/formats/tflite/file.hpp"

namespace ingot::inline INGOT_ABI::detail::tflite {

struct OptionTable {
  int type = 0;                  ///< Its number in the format's union of options. With 0, any will do.
  std::string_view fields = {};  ///< In the order of their numbers, separated by spaces.

  /// Empty if there is no such field.
  constexpr std::string_view name_of(int field) const {
    std::string_view rest = fields;
    for (; field > 0 && !rest.empty(); --field) rest.remove_prefix(std::min(rest.find(' '), rest.size() - 1) + 1);
    return rest.substr(0, rest.find(' '));
  }

  int number_of(std::string_view name) const {
    for (int field = 0; !name_of(field).empty(); ++field) {
      if (name_of(field) == name) return field;
    }
    fail("it has no option '" + std::string(name) + "'");
  }
};

struct Tables {
  INGOT_HIDDEN static constexpr OptionTable add{11, "fused_activation_function pot_scale_int16"};
  INGOT_HIDDEN static constexpr OptionTable sub{28, "fused_activation_function pot_scale_int16"};
  INGOT_HIDDEN static constexpr OptionTable mul{21, "fused_activation_function"};
  INGOT_HIDDEN static constexpr OptionTable div{29, "fused_activation_function"};
  INGOT_HIDDEN static constexpr OptionTable arg_max{40, "output_type"};
  INGOT_HIDDEN static constexpr OptionTable arg_min{57, "output_type"};
  INGOT_HIDDEN static constexpr OptionTable cast{37, "in_data_type out_data_type"};
  INGOT_HIDDEN static constexpr OptionTable cumsum{102, "exclusive reverse"};
  INGOT_HIDDEN static constexpr OptionTable gelu{116, "approximate"};
  INGOT_HIDDEN static constexpr OptionTable l2_norm{12, "fused_activation_function"};
  INGOT_HIDDEN static constexpr OptionTable leaky_relu{75, "alpha"};
  INGOT_HIDDEN static constexpr OptionTable local_response_normalization{13, "radius bias alpha beta"};
  INGOT_HIDDEN static constexpr OptionTable reducer{27, "keep_dims"};
  INGOT_HIDDEN static constexpr OptionTable softmax{9, "beta"};
  INGOT_HIDDEN static constexpr OptionTable branch{92, "then_subgraph_index else_subgraph_index"};
  INGOT_HIDDEN static constexpr OptionTable loop{93, "cond_subgraph_index body_subgraph_index"};
  INGOT_HIDDEN static constexpr OptionTable composite{
      second_options + 21,
      "name decomposition_subgraph_index composite_attributes composite_attributes_format version"};
  INGOT_HIDDEN static constexpr OptionTable call_once{103, "init_subgraph_index"};
  INGOT_HIDDEN static constexpr OptionTable var_handle{111, "container shared_name"};
  INGOT_HIDDEN static constexpr OptionTable depth_to_space{94, "block_size"};
  INGOT_HIDDEN static constexpr OptionTable space_to_depth{19, "block_size"};
  INGOT_HIDDEN static constexpr OptionTable gather{23, "axis batch_dims"};
  INGOT_HIDDEN static constexpr OptionTable mirror_pad{77, "mode"};
  INGOT_HIDDEN static constexpr OptionTable one_hot{61, "axis"};
  INGOT_HIDDEN static constexpr OptionTable reverse_sequence{87, "seq_dim batch_dim"};
  INGOT_HIDDEN static constexpr OptionTable sparse_to_dense{50, "validate_indices"};
  INGOT_HIDDEN static constexpr OptionTable reshape{17, "new_shape"};
  INGOT_HIDDEN static constexpr OptionTable shape{55, "out_type"};
  INGOT_HIDDEN static constexpr OptionTable squeeze{30, "squeeze_dims"};
  INGOT_HIDDEN static constexpr OptionTable concatenation{10, "axis fused_activation_function"};
  INGOT_HIDDEN static constexpr OptionTable pack{59, "values_count axis"};
  INGOT_HIDDEN static constexpr OptionTable unpack{64, "num axis"};
  INGOT_HIDDEN static constexpr OptionTable split{35, "num_splits"};
  INGOT_HIDDEN static constexpr OptionTable split_v{79, "num_splits"};
  INGOT_HIDDEN static constexpr OptionTable strided_slice{
      32, "begin_mask end_mask ellipsis_mask new_axis_mask shrink_axis_mask offset"};
  INGOT_HIDDEN static constexpr OptionTable unique{80, "idx_out_type"};
  INGOT_HIDDEN static constexpr OptionTable unsorted_segments{0, "num_segments"};
  INGOT_HIDDEN static constexpr OptionTable random{114, "seed seed2"};
  INGOT_HIDDEN static constexpr OptionTable resize_bilinear{15,
                                                            "new_height new_width align_corners half_pixel_centers"};
  INGOT_HIDDEN static constexpr OptionTable resize_nearest_neighbor{74, "align_corners half_pixel_centers"};
  INGOT_HIDDEN static constexpr OptionTable batch_matmul{101, "adj_x adj_y asymmetric_quantize_inputs"};
  INGOT_HIDDEN static constexpr OptionTable fully_connected{
      8,
      "fused_activation_function weights_format keep_num_dims asymmetric_quantize_inputs quantized_bias_type "
      "quant_spec"};
  INGOT_HIDDEN static constexpr OptionTable conv_2d{
      1, "padding stride_w stride_h fused_activation_function dilation_w_factor dilation_h_factor quantized_bias_type"};
  INGOT_HIDDEN static constexpr OptionTable depthwise_conv_2d{
      2, "padding stride_w stride_h depth_multiplier fused_activation_function dilation_w_factor dilation_h_factor"};
  INGOT_HIDDEN static constexpr OptionTable transpose_conv{
      49, "padding stride_w stride_h fused_activation_function quantized_bias_type"};
  INGOT_HIDDEN static constexpr OptionTable conv_3d{106,
                                                    "padding stride_d stride_w stride_h fused_activation_function "
                                                    "dilation_d_factor dilation_w_factor dilation_h_factor"};
  INGOT_HIDDEN static constexpr OptionTable pool_2d{
      5, "padding stride_w stride_h filter_width filter_height fused_activation_function"};
  INGOT_HIDDEN static constexpr OptionTable rnn{7, "fused_activation_function asymmetric_quantize_inputs"};
  INGOT_HIDDEN static constexpr OptionTable sequence_rnn{
      31, "time_major fused_activation_function asymmetric_quantize_inputs"};
  INGOT_HIDDEN static constexpr OptionTable bidirectional_rnn{
      70, "time_major fused_activation_function merge_outputs asymmetric_quantize_inputs"};
  INGOT_HIDDEN static constexpr OptionTable lstm{
      14, "fused_activation_function cell_clip proj_clip kernel_type asymmetric_quantize_inputs"};
  INGOT_HIDDEN static constexpr OptionTable sequence_lstm{
      71,
      "fused_activation_function cell_clip proj_clip time_major asymmetric_quantize_inputs diagonal_recurrent_tensors"};
  INGOT_HIDDEN static constexpr OptionTable bidirectional_lstm{
      69, "fused_activation_function cell_clip proj_clip merge_outputs time_major asymmetric_quantize_inputs"};
};

}  // namespace ingot::inline INGOT_ABI::detail::tflite
