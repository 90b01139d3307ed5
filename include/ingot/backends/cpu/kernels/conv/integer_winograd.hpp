// Integer 3x3 convolution by Winograd's F(2, 3), for instruction sets whose operands have 16 bits anyway.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <numeric>

#include "ingot/backends/cpu/kernels/conv/integer_conv.hpp"

namespace ingot::inline INGOT_ABI::detail::cpu::integer {

/// It takes 16 products for a patch of 2x2 outputs, in place of 36. With the filter's transform doubled along each
/// axis, all values are integers and the sums are four times the direct ones, so the result is the same to the bit.
///
/// A unit of work is one panel for one band of lines, as for `Conv`.
struct Winograd {
  /// With more, four times a sum might not fit 32 bits.
  static constexpr int most_channels = 896;

  Conv conv = {};  ///< Its window is filled up to whole patches, and its product is that of one of the 16 places.
  Size2d size = {};

  static constexpr bool is_faster(const Conv& direct) {
    const auto& [rows, columns] = direct.window;
    const auto is_plain = [](const WindowAxis& axis) {
      return axis.kernel == 3 && axis.stride == 1 && axis.dilation == 1;
    };
    if (direct.product.machine.depth != 2 || direct.product.result == Result::sums || direct.groups != 1) return false;
    if (!is_plain(rows) || !is_plain(columns) || direct.channels < 12 || direct.channels > most_channels) return false;
    // Its weights are larger, which a small image does not make up for once they come from memory.
    const int pixels = rows.output * columns.output;
    return std::min(rows.output, columns.output) >= 4 &&
           (pixels >= 144 || direct.channels * direct.product.columns <= 128 * 128);
  }

  static constexpr Winograd of(Conv conv) {
    const Size2d size{conv.window.rows.output, conv.window.columns.output};
    for (WindowAxis* axis : {&conv.window.rows, &conv.window.columns}) {
      axis->after += axis->output % 2;
      axis->output += axis->output % 2;
    }
    conv.product.outer = conv.product.middle = {};
    conv.product.run = conv.channels;
    const int across = conv.window.columns.output / 2;
    const int whole_tiles = across > 32 ? 1 : conv.product.rows() / std::gcd(conv.product.rows(), across);
    conv.band_lines = std::min(2 * round_up(divide_up(24, across), whole_tiles), conv.window.rows.output);
    return {conv, size};
  }

  constexpr int across() const { return conv.window.columns.output / 2; }
  constexpr int patches() const { return conv.band_lines / 2 * across(); }
  /// The values of a band for one place. An odd number of cache lines keeps the places in different sets.
  constexpr std::size_t place_size() const { return round_up(std::size_t{1} * patches() * conv.channels, 64) + 32; }
  constexpr std::size_t panel_bytes() const {
    return conv.product.panel_bytes() + 15 * conv.product.vectors * conv.product.strip_bytes();
  }
  constexpr int units() const { return conv.units(); }
  constexpr std::int64_t cycles() const { return 5 * conv.cycles(); }
  constexpr std::size_t packed_size() const { return in_floats(stage_bytes + conv.panels() * panel_bytes()); }
  constexpr unsigned packed_inputs() const { return conv.packed_inputs(); }
  constexpr KernelInfo info() const {
    return {"integer-winograd", conv.product.rows(), conv.product.panel_columns(),
            conv.info().scratch_bytes + 16 * sizeof(std::int16_t) * place_size()};
  }

  template <class Arch>
  void pack(const Quantised& layer, Constants constants, std::byte* to) const {
    using I = IntegerSimd<Arch>;
    const Product& product = conv.product;
    const QuantisedArguments arguments(layer, constants);
    const Packer<Arch> packer{product, arguments};
    std::memset(to, 0, packed_size() * sizeof(float));
    packer.pack_header(product.columns, to);
    const std::size_t place_values = product.vectors * product.strip_bytes() / sizeof(std::int16_t);
    const auto spread = [](int a, int b, int c) { return std::array{2 * a, a + b + c, a - b + c, 2 * c}; };
    for (int filter = 0; filter < product.columns; ++filter) {
      auto* columns =
          reinterpret_cast<Columns<Arch>*>(to + stage_bytes + filter / product.panel_columns() * panel_bytes());
      const int column = filter % product.panel_columns();
      const int lane = column % I::lanes;
      const int zero = packer.zero_point(filter) + 128;
      std::uint32_t sum = 0;
      for (int k = 0; k < conv.channels; ++k) {
        const std::uint8_t* stored = constants[1].ref().as<std::uint8_t>() + filter * 9 * conv.channels + k;
        const auto tap = [&](int i) { return (stored[i * conv.channels] ^ packer.raise) - zero; };
        const std::array<int, 4> lines[] = {spread(tap(0), tap(1), tap(2)), spread(tap(3), tap(4), tap(5)),
                                            spread(tap(6), tap(7), tap(8))};
        sum += lines[0][1] + lines[1][1] + lines[2][1];
        auto* weights = reinterpret_cast<std::int16_t*>(columns + product.vectors) +
                        2 * (k / 2 * product.panel_columns() + column - lane) + I::weight_place(lane, k % 2);
        for (int j = 0; j < 4; ++j) {
          const std::array<int, 4> down = spread(lines[0][j], lines[1][j], lines[2][j]);
          for (int i = 0; i < 4; ++i) weights[(4 * i + j) * place_values] = static_cast<std::int16_t>(down[i]);
        }
      }
      Columns<Arch>& own = columns[column / I::lanes];
      own.bias[lane] = layer.has_bias() ? constants[2].ref().as<std::int32_t>()[filter] : 0;
      own.weight_sums[lane] = sum;
      own.factors.set(lane, arguments.product(filter), layer.rounding);
    }
  }

  /// From a band to [16 places, patches, channels].
  template <class Arch>
  [[gnu::noinline, gnu::flatten]] void transform_input(const std::int16_t* band, int lines, std::int16_t* to) const {
    using Shorts = typename IntegerSimd<Arch>::Shorts;
    const std::ptrdiff_t channels = conv.channels;
    const std::ptrdiff_t pitch = conv.pitch();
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

  /// The products of `Rows` patches, as [patch, vector, place].
  template <class Arch, int Rows, int Vectors>
  [[gnu::noinline]] void multiply(Block block, int patch, typename IntegerSimd<Arch>::Words (*products)[16]) const {
    using I = IntegerSimd<Arch>;
    const Product product{.run = conv.channels};
    const auto* weights =
        reinterpret_cast<const typename I::Bytes*>(reinterpret_cast<const Columns<Arch>*>(block.panel) + Vectors);
    const std::size_t place_values = place_size();
    const typename I::Ints zeros[Vectors] = {};
    block.fetched = 0;
    for (int place = 0; place < 16; ++place, weights += Vectors * divide_up(product.run, 2)) {
      typename I::Ints sums[Rows * Vectors];
      Tiles<Arch>::template multiply<Rows>(product, block, patch, weights, zeros, sums);
      INGOT_UNROLL for (int i = 0; i < Rows * Vectors; ++i) products[i][place] = as<typename I::Words>(sums[i]);
      block.activations = static_cast<const std::int16_t*>(block.activations) + place_values;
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

  /// `lines` is how many of the band's lie in the output.
  template <class Arch, int Vectors, Rounding R>
  [[gnu::noinline, gnu::flatten]] static void run_panel(const Winograd& problem, const Block& block, int lines) {
    using I = IntegerSimd<Arch>;
    constexpr int rows = Product::tile_rows(I::machine, Vectors);
    constexpr int panel_columns = Vectors * I::lanes;
    constexpr int room = std::bit_ceil<unsigned>(panel_columns);
    const auto& stage = *reinterpret_cast<const OutputStage<Arch>*>(block.header);
    const auto* columns = reinterpret_cast<const Columns<Arch>*>(block.panel);
    typename I::Words first[Vectors];
    INGOT_UNROLL for (int v = 0; v < Vectors; ++v) first[v] =
        columns[v].bias - columns[v].weight_sums * static_cast<std::uint32_t>(block.zero_point);
    const std::ptrdiff_t stride = problem.conv.product.output_stride;
    const int width = problem.size.width;
    const int count = block.columns;
    auto* const output = static_cast<std::uint8_t*>(block.output);
    typename I::Words products[rows * Vectors][16];
    for (int patch = 0, x = 0, y = 0, end = block.rows; patch < end;) {
      const int tile = end - patch >= rows - 1 ? rows : 2;  // Rows past the last repeat it.
      if (tile == rows) {
        problem.multiply<Arch, rows, Vectors>(block, patch, products);
      } else {
        problem.multiply<Arch, 2, Vectors>(block, patch, products);
      }
      for (int r = 0; r < tile && patch < end; ++r, ++patch) {
        typename I::Ints sums[4 * Vectors];
        transform_output(products + r * Vectors, first, sums);
        stage.template scale<R>(sums, [columns](int i) -> const auto& { return columns[i % Vectors].factors; });
        std::uint8_t held[4 * room];
        Tiles<Arch>::template store_bytes<R, Vectors>(stage, sums, held, room);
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

  template <class Arch, class P>
  static void run(P problem, const std::byte* packed, const KernelCall& call, int begin, int end, std::byte* scratch) {
    if constexpr (IntegerSimd<Arch>::depth == 2) {
      const Conv& conv = problem->conv;
      const auto kernel = Tiles<Arch>::template select<2>(
          part<&Conv::product>(part<&Winograd::conv>(problem)), []<int Vectors, Result Kind>() {
            return &run_panel < Arch, Vectors, Kind == Result::exact ? Rounding::exact : Rounding::fast > ;
          });
      auto* places = reinterpret_cast<std::int16_t*>(scratch);
      int* starts = reinterpret_cast<int*>(places + 16 * problem->place_size());
      auto* band = reinterpret_cast<std::int16_t*>(starts + conv.band_pixels());
      Block block{.header = packed,
                  .activations = places,
                  .starts = starts,
                  .zero_point = Tiles<Arch>::zero_point(call.inputs[conv.zero_point_input])};
      for (int unit = begin; unit < end;) {
        const auto [image, first, lines] = conv.band_of(unit);
        conv.copy_band<Arch>(call.inputs[0], image, first, lines, block.zero_point, band);
        problem->template transform_input<Arch>(band, lines, places);
        block.rows = lines / 2 * problem->across();
        for (int patch = 0; patch <= block.rows; ++patch)
          starts[patch] = std::min(patch, block.rows - 1) * conv.channels;
        const std::ptrdiff_t origin =
            std::ptrdiff_t{image * problem->size.height + first} * problem->size.width * conv.product.columns;
        for (int panel = unit % conv.panels(); panel < conv.panels() && unit < end; ++panel, ++unit) {
          block.panel = packed + stage_bytes + panel * problem->panel_bytes();
          block.output = call.output.as<std::byte>() + origin + panel * conv.product.panel_columns();
          block.columns = conv.product.columns - panel * conv.product.panel_columns();
          kernel(*problem, block, problem->size.height - first);
        }
      }
    }
  }
};

}  // namespace ingot::inline INGOT_ABI::detail::cpu::integer
