// Specialises a kernel's source by defining a layer's numbers in front of it.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "ingot/backends/opencl/kernels/common.hpp"
#include "ingot/backends/opencl/kernels/gelu.hpp"
#include "ingot/backends/opencl/kernels/phases.hpp"
#include "ingot/backends/opencl/kernels/storage.hpp"
#include "ingot/backends/opencl/kernels/summation.hpp"
#include "ingot/backends/opencl/lowering/epilogue.hpp"
#include "ingot/backends/opencl/lowering/launch.hpp"

namespace ingot::inline INGOT_ABI::detail::opencl {

inline std::string definition(std::string_view name, std::string_view value) {
  return std::string("#define ").append(name).append(" ").append(value).append("\n");
}

/// Collects the constants and arguments of one launch.
class Specialisation {
 public:
  /// The kernel works on vectors of `lanes` numbers, in rows of `columns`.
  Specialisation(int items, int lanes, const Amount& columns, std::vector<Argument> arguments)
      : items_(items), arguments_(std::move(arguments)) {
    define("ITEMS", items).define("LANES", lanes).define("PAIRS", lanes / 2).define("RAGGED", !divides(lanes, columns));
    for (const Argument& argument : arguments_) types_.push_back(argument.type);
  }

  Specialisation& define(std::string_view name, std::string_view value) {
    definitions_ += definition(name, value);
    return *this;
  }
  /// An open amount is no constant, so the kernel can use it neither in `#if` nor as the length of an array.
  Specialisation& define(std::string_view name, const Amount& value) { return define(name, numbers.text(value)); }
  Specialisation& define_axes(std::string_view name, const OpenShape& values, int unused) {
    return define(name, numbers.axis_list(values, unused));
  }

  Specialisation& window(const SlidingWindow& window) {
    const auto& [y, x] = window;
    define("HEIGHT", y.input).define("OUTPUT_HEIGHT", y.output).define("KERNEL_HEIGHT", y.kernel);
    define("STRIDE_Y", y.stride).define("DILATION_Y", y.dilation).define("PAD_TOP", y.before);
    define("WIDTH", x.input).define("OUTPUT_WIDTH", x.output).define("KERNEL_WIDTH", x.kernel);
    return define("STRIDE_X", x.stride).define("DILATION_X", x.dilation).define("PAD_LEFT", x.before);
  }

  /// Gives the kernel a tensor that it reads as `DATA(name)`. All such lie in one buffer, since each buffer among the
  /// arguments adds to the cost of a launch.
  Specialisation& constant(const std::string& name, const Argument& tensor) {
    const std::size_t start = round_up(pool_.size(), 32);
    define(name + "_buffer", "((global const " + storage_name(tensor.type) + "*)constants)");
    define(name + "_offset", static_cast<std::int64_t>(start * 4 / size_of(tensor.type)));
    const std::span<const std::byte> bytes = tensor.contents.bytes();
    pool_.resize(start + divide_up(bytes.size(), 4));
    std::memcpy(pool_.data() + start, bytes.data(), bytes.size());
    types_.push_back(tensor.type);
    return *this;
  }

  /// Gives the kernel the ints `DATA(table)`, which are made anew for each run's extents if they are `open`.
  Specialisation& table(TableMaker make, bool open) {
    define("OPEN_TABLE", open);
    if (!open) return constant("table", Argument::table(make({})));
    arguments_.push_back({.kind = Argument::Kind::table, .type = ElementType::i32});
    make_table_ = std::move(make);
    return stores(ElementType::i32);
  }

  /// For a kernel with `sub_group_source`.
  Specialisation& sub_groups(SubGroups kind) {
    if (kind >= SubGroups::khronos_2) language_ = kind == SubGroups::khronos_2 ? "CL2.0" : "CL3.0";
    return define("SUB_GROUPS", static_cast<int>(kind));
  }

  /// Gives the kernel the functions of a type that none of its tensors may have.
  Specialisation& stores(ElementType type) {
    types_.push_back(type);
    return *this;
  }

  /// Gives the kernel vectors of the same numbers as the chain has.
  Specialisation& computes_as(const Chain& chain) {
    integer_ = chain.integer;
    longs_ = chain.longs;
    return *this;
  }

  /// Adds the chain, over an output with rows of `columns`, with its operands.
  Specialisation& epilogue(const Chain& chain, const Amount& columns, int stage = 0, bool is_kept = false) {
    if (stage == 0) {
      computes_as(chain);
      epilogue_ = chain.helpers;
      operand_start_ = round_up(pool_.size(), 32);
    }
    epilogue_ += epilogue_source(chain, columns, stage, is_kept, numbers);
    for (std::size_t i = 0; i < chain.steps.size(); ++i) {
      if (chain.steps[i].is_pooled()) {
        constant(operand_name(i, stage), *chain.steps[i].operand);
      } else if (chain.steps[i].operand) {
        types_.push_back(operands_.emplace_back(*chain.steps[i].operand).type);
      }
    }
    return *this;
  }

  /// A launch of at least `work_items`, in whole groups.
  Launch launch(std::string kernel, std::initializer_list<std::string_view> sources, const Amount& work_items) const {
    if (work_items.least() > max_work_items) fail("the kernel " + kernel + " would have over 2^31 work items");
    std::vector<Argument> arguments = arguments_;
    if (!numbers.open().empty()) arguments.push_back({.kind = Argument::Kind::extents});
    if (!pool_.empty()) arguments.push_back(Argument::table(pool_));
    arguments.insert(arguments.end(), operands_.begin(), operands_.end());
    return {std::move(kernel),
            {text_of(storage_names_source, sources), "-cl-std=" + language_ + " -w"},
            quotient_up(work_items, items_),
            items_,
            arguments,
            numbers.open(),
            make_table_};
  }

  /// The launch of a kernel that is written as a phase. It has `groups` where `runs` is 1, and none where that is 0.
  Launch phase(std::string kernel, std::initializer_list<std::string_view> sources, const Amount& groups,
               int most_per_unit, const Amount& runs = 1) const {
    Launch result = launch(std::move(kernel), sources, runs * groups * items_);
    if (!numbers.open().empty() || groups.is_open() || integer_ || language_ != "CL1.2") return result;
    result.phase = {text_of("", sources), {"f32"}, static_cast<int>(groups.fixed()), most_per_unit};
    for (const ElementType type : std::set(types_.begin(), types_.end()))
      result.phase->types.push_back(storage_name(type));
    return result;
  }

  Numbers numbers;

 private:
  std::string text_of(std::string_view names, std::initializer_list<std::string_view> sources) const {
    std::string text = definitions_;
    text += definition("INTEGER", integer_ ? "1" : "0") + definition("LONGS", longs_ ? "1" : "0");
    text += definition("HAS_CONSTANTS", pool_.empty() ? "0" : "1");
    text += definition("OPEN_EXTENTS", std::to_string(numbers.open().size()));
    text += definition("OPERAND_START", std::to_string(4 * operand_start_));
    text += definition("OPERAND_BYTES", std::to_string(4 * (pool_.size() - std::min(operand_start_, pool_.size()))));
    const auto type_at = [&](std::size_t i) { return storage_name(i < types_.size() ? types_[i] : ElementType::f32); };
    text += definition("OUTPUT_TYPE", type_at(0)) + definition("INPUT_TYPE", type_at(1));
    text += definition("SECOND_TYPE", type_at(2));
    for (const ElementType type : std::set(types_.begin(), types_.end()))
      text += definition("STORES_" + storage_name(type), "1");
    text.append(names).append(common_source).append(phase_terms_source).append(storage_source).append(summation_source);
    if (epilogue_.find("gelu") != std::string::npos) text.append(gelu_source);
    text.append(epilogue_);
    for (const std::string_view source : sources) text.append(source);
    return text;
  }

  int items_;
  bool integer_ = false;
  bool longs_ = false;
  std::vector<Argument> arguments_;  // The kernel's own, which the pool and then the operands follow.
  std::vector<std::int32_t> pool_;
  std::size_t operand_start_ = 0;  // Where the epilogue's part of the pool begins.
  std::vector<Argument> operands_;
  std::vector<ElementType> types_;  // Of all its tensors, in the order in which they were given.
  TableMaker make_table_;
  std::string language_ = "CL1.2";
  std::string definitions_;
  std::string epilogue_;
};

}  // namespace ingot::inline INGOT_ABI::detail::opencl
