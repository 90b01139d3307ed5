// Integer 3x3 convolution by Winograd's F(2, 3), for instruction sets whose operands have 16 bits anyway.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <numeric>

#include "ingot/backends/cpu/kernels/conv/direct_conv.hpp"

#include "ingot/tensor/abi.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu::integer {

/// It takes 16 products for a patch of 2x2 outputs, in place of 36. With the filter's transform doubled along each
/// axis, all values are integers and the sums are four times the direct ones, so the result is the same to the bit.
///
/// A unit of work is one panel for one band of lines. Scratch holds the band's 16 places, and then its padded lines.
struct Winograd {
  using Heads = LayerSet<Quantised>;
  static constexpr bool is_special = true;

  /// With more, four times a sum might not fit 32 bits.
  static constexpr int most_channels = 896;

  ConvShape shape = {};  ///< Its window is filled up to whole patches.
  Size2d size = {};      ///< Of the output.
  Gemm gemm = {};        ///< One place of one band.
  int band_lines = 2;
  int zero_point_input = 0;

  static constexpr bool takes(const Machine& machine, const Graph& graph, NodeId id) {
    if (machine.options.saves_memory || !accepts(machine.integer_dot()) || !is_quantised<Conv2d>(graph, id) ||
        !is_byte(graph[id].info.type))
      return false;
    const ConvShape shape = conv_shape(graph, id);
    const auto& [rows, columns] = shape.window;
    const auto is_plain = [](const WindowAxis& axis) {
      return axis.kernel == 3 && axis.stride == 1 && axis.dilation == 1 && axis.output >= 4;
    };
    // With few channels the transforms cost more than they save. The weights are larger too, which a small image does
    // not make up for once they come from memory.
    return shape.groups == 1 && is_plain(rows) && is_plain(columns) && shape.channels >= 12 &&
           shape.channels <= most_channels &&
           (shape.pixels() >= 144 || std::int64_t{shape.channels} * shape.filters <= 128 * 128);
  }

  static constexpr Winograd of(const Machine& machine, const Graph& graph, NodeId id) {
    Winograd conv{.shape = conv_shape(graph, id), .zero_point_input = zero_point_input_of(graph, id)};
    auto& [rows, columns] = conv.shape.window;
    conv.size = {rows.output, columns.output};
    for (WindowAxis* axis : {&rows, &columns}) {
      axis->after += axis->output % 2;
      axis->output += axis->output % 2;
    }
    const WeightLayout layout =
        with_best_width({machine.integer_dot(), conv.shape.filters, 1, conv.shape.channels, column_header_bytes});
    // A band has 24 patches or more, in whole tiles unless its lines are long.
    const int height = layout.instruction.tile_rows(layout.vectors);
    const int whole_tiles = conv.across() > 32 ? 1 : height / std::gcd(height, conv.across());
    conv.band_lines = std::min(2 * round_up(divide_up(24, conv.across()), whole_tiles), rows.output);
    conv.gemm = Gemm::of(layout, conv.band_lines / 2 * conv.across(), conv.shape.channels, {});
    conv.gemm.result = result_of(graph, id);
    return conv;
  }

  static constexpr bool accepts(const Instruction& instruction) {
    return instruction.a == ElementType::i16 && instruction.n > 1;
  }
  constexpr const Instruction& instruction() const { return gemm.instruction(); }

  constexpr int across() const { return shape.window.columns.output / 2; }
  constexpr int pitch() const { return shape.padded_width() * shape.channels; }
  constexpr int bands() const { return divide_up(shape.window.rows.output, band_lines); }
  /// The values of a band for one place. An odd number of cache lines keeps the places in different sets.
  constexpr std::size_t place_size() const {
    return round_up(std::size_t{1} * gemm.tiling.rows * shape.channels, 64) + 32;
  }
  constexpr std::size_t panel_bytes() const {
    return gemm.weights.panel_bytes() + std::size_t{15} * gemm.weights.steps() * gemm.weights.step_bytes();
  }
  constexpr int units() const { return shape.batch * bands() * gemm.weights.panels(); }
  constexpr std::int64_t cycles() const { return 20 * gemm.cycles() * shape.batch * bands(); }
  constexpr std::size_t packed_bytes() const { return stage_bytes + gemm.weights.panels() * panel_bytes(); }
  constexpr unsigned packed_inputs() const { return packed_inputs_of(shape.has_bias, zero_point_input); }
  constexpr KernelInfo info() const {
    return {"integer-winograd", gemm.tiling.height, gemm.weights.panel_columns(),
            sizeof(std::int16_t) * (16 * place_size() + (band_lines + std::size_t{2}) * pitch()) + line_bytes};
  }

  template <InstructionTrait I>
  void pack(const Layer& any, Constants constants, std::byte* to) const {
    using Header = Columns<typename I::Arch>;
    const auto& layer = any.as<Quantised>();
    const WeightLayout& layout = gemm.weights;
    const QuantisedArguments arguments(layer, constants);
    const Packer<I> packer{layout, arguments, layer.rounding};
    std::memset(to, 0, packed_bytes());
    packer.pack_prefix(layout.columns, to);
    const auto spread = [](int a, int b, int c) { return std::array{2 * a, a + b + c, a - b + c, 2 * c}; };
    for (int filter = 0; filter < layout.columns; ++filter) {
      const int panel = filter / layout.panel_columns();
      const int vectors = layout.vectors_in(panel);
      const std::size_t place_values = std::size_t{1} * layout.padded_depth() * vectors * I::info.n;
      auto* headers = reinterpret_cast<Header*>(to + stage_bytes + panel * panel_bytes());
      const int column = filter % layout.panel_columns();
      const int zero = packer.zero_point(filter) + 128;
      std::uint32_t sum = 0;
      for (int k = 0; k < shape.channels; ++k) {
        const std::uint8_t* stored = constants[1].ref().as<std::uint8_t>() + filter * 9 * shape.channels + k;
        const auto tap = [&](int i) { return (stored[i * shape.channels] ^ packer.raise) - zero; };
        const std::array<int, 4> lines[] = {spread(tap(0), tap(1), tap(2)), spread(tap(3), tap(4), tap(5)),
                                            spread(tap(6), tap(7), tap(8))};
        sum += lines[0][1] + lines[1][1] + lines[2][1];
        auto* weights = reinterpret_cast<std::int16_t*>(headers + vectors) + weight_offset<I>(k, column, vectors);
        for (int j = 0; j < 4; ++j) {
          const std::array<int, 4> down = spread(lines[0][j], lines[1][j], lines[2][j]);
          for (int i = 0; i < 4; ++i) weights[(4 * i + j) * place_values] = static_cast<std::int16_t>(down[i]);
        }
      }
      Header& own = headers[column / I::info.n];
      const int lane = column % I::info.n;
      own.bias[lane] = layer.has_bias() ? constants[2].ref().as<std::int32_t>()[filter] : 0;
      own.weight_sums[lane] = sum;
      own.factors.set(lane, arguments.product(filter), layer.rounding);
    }
  }

  /// From a band to [16 places, patches, channels].
  template <class Arch>
  [[gnu::noinline, gnu::flatten]] void transform_input(const std::int16_t* band, int lines, std::int16_t* to) const {
    using Shorts = typename IntegerSimd<Arch>::Shorts;
    const std::ptrdiff_t channels = shape.channels;
    const std::ptrdiff_t pitch = this->pitch();
    const std::size_t place = place_size();
    for (int line = 0; line < lines; line += 2) {
      for (int x = 0, count = across(); x < count; ++x, to += channels) {
        for (int c = 0; c < channels; c += 2 * IntegerSimd<Arch>::lanes) {
          const std::int16_t* from = band + line * pitch + 2 * x * channels + c;
          Shorts mixed[4][4];
          INGOT_UNROLL for (int i = 0; i < 4; ++i, from += pitch) {
            const auto at = [&](int j) { return load<Shorts>(from + j * channels); };
            mixed[i][0] = at(0) - at(2);
            mixed[i][1] = at(1) + at(2);
            mixed[i][2] = at(2) - at(1);
            mixed[i][3] = at(1) - at(3);
          }
          INGOT_UNROLL for (int j = 0; j < 4; ++j) {
            std::int16_t* own = opaque(to + c + j * place);
            store(own, mixed[0][j] - mixed[2][j]);
            store(own + 4 * place, mixed[1][j] + mixed[2][j]);
            store(own + 8 * place, mixed[2][j] - mixed[1][j]);
            store(own + 12 * place, mixed[1][j] - mixed[3][j]);
          }
        }
      }
    }
  }

  /// One panel of one band.
  struct Work {
    const std::byte* stage = nullptr;
    const std::byte* panel = nullptr;
    const std::int16_t* places = nullptr;
    std::uint8_t* output = nullptr;
    int zero_point = 0;
    int patches = 0;
    int lines = 0;    ///< Those from the band's first to the output's last.
    int columns = 0;  ///< Those from the panel's first to the last filter.
  };

  /// The products of `Rows` patches, as [patch, vector, place]. Rows past the last patch repeat it.
  template <InstructionTrait I, int Rows, int Vectors, class Words>
  [[gnu::noinline, gnu::flatten]] void multiply(const Work& work, int patch, Words (*products)[16]) const {
    using Tile = RegisterTile<I, Rows, Vectors>;
    const Gemm place_gemm{.inner = gemm.inner};  // The compiler then knows that it has one run.
    const Dynamic<Gemm> handle{&place_gemm};
    const auto* weights = reinterpret_cast<const std::int16_t*>(work.panel + column_header_bytes * Vectors * I::info.n);
    const std::size_t place_values = place_size();
    const std::int16_t* rows[Rows];
    INGOT_UNROLL for (int r = 0; r < Rows; ++r) rows[r] =
        work.places + std::min(patch + r, work.patches - 1) * shape.channels;
    NoPrefetcher idle;
    for (int place = 0; place < 16; ++place, weights += handle->inner.count * Vectors * I::info.n * I::info.k) {
      typename I::Sum sums[Rows][Vectors];
      Tile::multiply(
          handle, Tile::walk_of(handle), rows, weights, [](int /*vector*/) { return zero_sum<I>(); }, idle, sums);
      INGOT_UNROLL for (int i = 0; i < Rows * Vectors; ++i) products[i][place] =
          as<Words>(sums[i / Vectors][i % Vectors]);
      INGOT_UNROLL for (int r = 0; r < Rows; ++r) rows[r] += place_values;
    }
  }

  /// The sums of one patch, by pixel and then by vector.
  template <class Words, class Ints, int Vectors>
  [[gnu::always_inline]] static void transform_output(const Words (*products)[16], const Words (&first)[Vectors],
                                                      Ints (&sums)[4 * Vectors]) {
    INGOT_UNROLL for (int v = 0; v < Vectors; ++v) {
      const Words* m = products[v];
      INGOT_UNROLL for (int x = 0; x < 2; ++x) {
        const auto line = [&](int i) {
          return x == 0 ? m[4 * i] + m[4 * i + 1] + m[4 * i + 2] : m[4 * i + 1] - m[4 * i + 2] - m[4 * i + 3];
        };
        const auto quarter = [&](Words fourfold) { return as<Ints>(as<Words>(as<Ints>(fourfold) >> 2) + first[v]); };
        sums[x * Vectors + v] = quarter(line(0) + line(1) + line(2));
        sums[(2 + x) * Vectors + v] = quarter(line(1) - line(2) - line(3));
      }
    }
  }

  template <InstructionTrait I, int Vectors, Rounding R>
  [[gnu::noinline, gnu::flatten]] static void run_panel(const Winograd& problem, const Work& work) {
    using Arch = typename I::Arch;
    using V = IntegerSimd<Arch>;
    constexpr int rows = I::info.tile_rows(Vectors);
    constexpr int panel_columns = Vectors * V::lanes;
    constexpr int room = std::bit_ceil<unsigned>(panel_columns);
    const auto& stage = *reinterpret_cast<const OutputStage<Arch>*>(work.stage);
    const auto* columns = reinterpret_cast<const Columns<Arch>*>(work.panel);
    typename V::Words first[Vectors];
    INGOT_UNROLL for (int v = 0; v < Vectors; ++v) first[v] = columns[v].start(work.zero_point);
    const std::ptrdiff_t stride = problem.shape.filters;
    const int width = problem.size.width;
    const int count = work.columns;
    const int lines = work.lines;
    std::uint8_t* const output = work.output;
    typename V::Words products[rows * Vectors][16];
    for (int patch = 0, x = 0, y = 0, end = work.patches; patch < end;) {
      const int tile = end - patch >= rows - 1 ? rows : 2;
      if (tile == rows) {
        problem.multiply<I, rows, Vectors>(work, patch, products);
      } else {
        problem.multiply<I, 2, Vectors>(work, patch, products);
      }
      for (int r = 0; r < tile && patch < end; ++r, ++patch) {
        typename V::Ints sums[4 * Vectors];
        transform_output(products + r * Vectors, first, sums);
        stage.template scale<R, Vectors>(sums,
                                         [columns](int i) -> const auto& { return columns[i % Vectors].factors; });
        std::uint8_t held[4 * room];
        store_rows_of_bytes<typename I::Arch, Vectors>(stage.template packer<R>(), sums, held, room);
        INGOT_UNROLL for (int i = 0; i < 4; ++i) {
          if (y + i / 2 >= lines || x + i % 2 >= width) continue;
          std::uint8_t* to = output + ((y + i / 2) * width + x + i % 2) * stride;
          if (count >= panel_columns) {
            std::memcpy(to, held + i * room, panel_columns);
          } else {
            copy_rest(to, held + i * room, count);
          }
        }
        x = x + 2 < width ? x + 2 : 0;
        y += x == 0 ? 2 : 0;
      }
    }
  }

  struct Form {
    int vectors = 1;
    Rounding rounding = Rounding::exact;

    constexpr bool operator==(const Form&) const = default;
  };

  template <bool InLastPanel>
  static constexpr Form form_of(const Winograd& conv) {
    const WeightLayout& layout = conv.gemm.weights;
    return {layout.vectors_in(InLastPanel ? layout.panels() - 1 : 0),
            conv.gemm.result == GemmResult::exact ? Rounding::exact : Rounding::fast};
  }

  template <InstructionTrait I, bool InLastPanel>
  static auto kernel(auto conv) {
    constexpr auto all_forms = [] {
      std::array<Form, std::size_t{2} * I::info.max_vectors> forms{};
      for (int i = 0; i < 2 * I::info.max_vectors; ++i) forms[i] = {i / 2 + 1, Rounding{i % 2}};
      return forms;
    }();
    return select_kernel<form_of<InLastPanel>, all_forms>(
        conv, []<Form F>() { return &run_panel<I, F.vectors, F.rounding>; });
  }

  template <InstructionTrait I, class P>
  static void run(P conv, const std::byte* packed, const KernelCall& call, int begin, int end, std::byte* scratch) {
    const ConvShape& shape = conv->shape;
    const WeightLayout& layout = conv->gemm.weights;
    const std::array kernels{kernel<I, false>(conv), kernel<I, true>(conv)};
    const auto input = Activations<I>::of(call.inputs[0], call.inputs[conv->zero_point_input]);
    auto* const places = reinterpret_cast<std::int16_t*>(scratch);
    std::int16_t* const band = places + 16 * conv->place_size();
    const int panels = layout.panels();
    const int width = shape.window.columns.output;
    Work work{.stage = packed, .places = places, .zero_point = input.zero};
    for (int unit = begin; unit < end;) {
      const std::ptrdiff_t image = unit / panels / conv->bands();
      const int first = unit / panels % conv->bands() * conv->band_lines;
      const int lines = std::min(conv->band_lines, shape.window.rows.output - first);
      PaddedBand<I>{shape, input.from(image * shape.image_size()), band, std::ptrdiff_t{first} * conv->pitch()}.copy(
          first * width, (first + lines) * width - 1);
      conv->template transform_input<typename I::Arch>(band, lines, places);
      work.patches = lines / 2 * conv->across();
      work.lines = conv->size.height - first;
      const std::ptrdiff_t origin = (image * conv->size.height + first) * conv->size.width * shape.filters;
      for (int panel = unit % panels; panel < panels && unit < end; ++panel, ++unit) {
        work.panel = packed + stage_bytes + panel * conv->panel_bytes();
        work.output = call.output.as<std::uint8_t>() + origin + panel * layout.panel_columns();
        work.columns = shape.filters - panel * layout.panel_columns();
        kernels[panel + 1 == panels ? 1 : 0](*conv, work);
      }
    }
  }
};

}  // namespace ingot::inline INGOT_ABI::detail::cpu::integer
