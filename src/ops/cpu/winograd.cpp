#include "ops/cpu/winograd.h"

#include <ATen/ATen.h>

#include <array>

#include "ops/cpu/matrix.h"

// A 4 x 4 tile of the output is A'[(G g G') * (B' d B)] A, for the kernel g and the 6 x 6 patch d
// around the tile. Over channels, each of the 36 elementwise products is a GEMM.
namespace osgar::ops::cpu {
namespace {

using at::Tensor;

constexpr int kTileSize = 4;
constexpr int kPatchSize = 6;
constexpr int64_t kTermCount = 36;
constexpr int64_t kTilesPerChunk = 192;  // so that the terms of a chunk stay in cache

/// A matrix of R rows and C columns.
template <size_t R, size_t C>
using FixedMatrix = std::array<std::array<float, C>, R>;

/// The finite interpolation nodes. They give far smaller rounding errors than 0, ±1, ±2.
constexpr double kNodes[] = {0, 0.625, -0.625, 1.5, -1.5};

/// Returns the powers of each node; with `is_normalized`, divided by the product of its
/// differences from the other nodes.
template <size_t C>
constexpr FixedMatrix<kPatchSize, C> make_vandermonde_matrix(bool is_normalized) {
  FixedMatrix<kPatchSize, C> matrix{};
  for (int p = 0; p < kPatchSize - 1; ++p) {
    double value = 1;
    for (int q = 0; q < kPatchSize - 1; ++q)
      if (is_normalized && q != p) value /= kNodes[p] - kNodes[q];
    for (size_t c = 0; c < C; ++c, value *= kNodes[p]) matrix[p][c] = static_cast<float>(value);
  }
  matrix.back().back() = 1;
  return matrix;
}

/// Returns for each node the coefficients of the polynomial whose roots are the other nodes.
constexpr FixedMatrix<kPatchSize, kPatchSize> make_lagrange_matrix() {
  FixedMatrix<kPatchSize, kPatchSize> matrix{};
  for (int p = 0; p < kPatchSize; ++p) {
    matrix[p][0] = 1;
    for (int q = 0; q < kPatchSize - 1; ++q) {
      for (int c = kPatchSize - 1; c >= 0 && q != p; --c) {
        matrix[p][c] =
            (c > 0 ? matrix[p][c - 1] : 0) - static_cast<float>(kNodes[q]) * matrix[p][c];
      }
    }
  }
  return matrix;
}

template <size_t R, size_t C>
constexpr FixedMatrix<C, R> transpose_matrix(const FixedMatrix<R, C>& matrix) {
  FixedMatrix<C, R> transposed{};
  for (size_t i = 0; i < R * C; ++i) transposed[i % C][i / C] = matrix[i / C][i % C];
  return transposed;
}

constexpr auto kA = make_vandermonde_matrix<kTileSize>(false);
constexpr auto kG = make_vandermonde_matrix<3>(true);
constexpr auto kAt = transpose_matrix(kA);
constexpr auto kGt = transpose_matrix(kG);
constexpr auto kBt = make_lagrange_matrix();

/// Pointers to the channels of each cell of a square window, in row-major order.
using CellPointers = std::array<float*, kTermCount>;

/// Computes destination = M source M' per channel. Unrolling eliminates the zeros of M.
template <auto M>
[[gnu::always_inline]] inline void apply_winograd_transform(const CellPointers& source,
                                                            const CellPointers& destination,
                                                            int64_t channel_count) {
  constexpr size_t kOutputSize = M.size();
  constexpr size_t kInputSize = M[0].size();
  const auto apply_matrix = [](const auto& input, const auto& output)
                                __attribute__((always_inline)) {
#pragma GCC unroll 6
                                  for (size_t o = 0; o < kOutputSize; ++o) {
                                    Float32x8 sum = -Float32x8{};
#pragma GCC unroll 6
                                    for (size_t i = 0; i < kInputSize; ++i) {
                                      if (M[o][i] != 0) sum += M[o][i] * *input(i);
                                    }
                                    *output(o) = sum;
                                  }
                                };
  for (int64_t c = 0; c < channel_count; c += 8) {
    Float32x8 partial_product[kOutputSize][kInputSize];
    for (size_t column = 0; column < kInputSize; ++column) {
      Float32x8 values[kInputSize];
#pragma GCC unroll 6
      for (size_t i = 0; i < kInputSize; ++i)
        values[i] = *reinterpret_cast<Float32x8*>(source[i * kInputSize + column] + c);
      apply_matrix([&](size_t i) { return &values[i]; },
                   [&](size_t o) { return &partial_product[o][column]; });
    }
    for (size_t row = 0; row < kOutputSize; ++row) {
      Float32x8 values[kOutputSize];
      apply_matrix([&](size_t i) { return &partial_product[row][i]; },
                   [&](size_t o) { return &values[o]; });
#pragma GCC unroll 6
      for (size_t o = 0; o < kOutputSize; ++o)
        *reinterpret_cast<Float32x8*>(destination[row * kOutputSize + o] + c) = values[o];
    }
  }
}

enum class Transform : uint8_t { kInput, kKernel, kOutput, kOutputGradient, kKernelGradient };

OSGAR_VECTORIZED void apply_transform(Transform kind, const CellPointers& source,
                                      const CellPointers& destination, int64_t channel_count) {
  switch (kind) {
    case Transform::kInput:
      return apply_winograd_transform<kBt>(source, destination, channel_count);
    case Transform::kKernel:
      return apply_winograd_transform<kG>(source, destination, channel_count);
    case Transform::kOutput:
      return apply_winograd_transform<kAt>(source, destination, channel_count);
    case Transform::kOutputGradient:
      return apply_winograd_transform<kA>(source, destination, channel_count);
    case Transform::kKernelGradient:
      return apply_winograd_transform<kGt>(source, destination, channel_count);
  }
}

OSGAR_VECTORIZED void run_epilogue(const CellPointers& y, const float* bias,
                                   const CellPointers& residual, int64_t channel_count) {
  for (int cell = 0; cell < kTileSize * kTileSize; ++cell) {
    for (int64_t c = 0; c < channel_count; ++c)
      y[cell][c] = std::max(y[cell][c] + bias[c] + residual[cell][c], 0.0F);
  }
}

CellPointers make_strided_pointers(float* data, int64_t stride) {
  CellPointers cells;
  for (int64_t i = 0; i < kTermCount; ++i) cells[i] = data + i * stride;
  return cells;
}

/// A feature map [F, H, W, C], partitioned into output tiles.
class TiledFeatureMap {
 public:
  explicit TiledFeatureMap(const Tensor& tensor)
      : data_(tensor.data_ptr<float>()),
        height_(tensor.size(1)),
        width_(tensor.size(2)),
        channel_count_(tensor.size(3)),
        tile_row_count_(round_up(height_, kTileSize) / kTileSize),
        tile_column_count_(round_up(width_, kTileSize) / kTileSize),
        tile_count_(tensor.size(0) * tile_row_count_ * tile_column_count_) {}

  [[nodiscard]] int64_t get_tile_count() const { return tile_count_; }

  /// Returns the window centered on `tile_index`. Cells outside the map point to `padding`.
  [[nodiscard]] CellPointers get_cells(int64_t tile_index, int window_size, float* padding) const {
    const int64_t margin = (window_size - kTileSize) / 2;
    const int64_t top = tile_index / tile_column_count_ % tile_row_count_ * kTileSize - margin;
    const int64_t left = tile_index % tile_column_count_ * kTileSize - margin;
    float* frame_data = data_ + tile_index / (tile_column_count_ * tile_row_count_) * height_ *
                                    width_ * channel_count_;
    CellPointers cells;
    for (int64_t y = top, i = 0; y < top + window_size; ++y) {
      for (int64_t x = left; x < left + window_size; ++x) {
        cells[i++] = y >= 0 && y < height_ && x >= 0 && x < width_
                         ? frame_data + (y * width_ + x) * channel_count_
                         : padding;
      }
    }
    return cells;
  }

 private:
  float* data_;
  int64_t height_, width_, channel_count_, tile_row_count_, tile_column_count_, tile_count_;
};

/// One matrix per Winograd term. Their stride is padded, so that they map to different cache sets.
class TermMatrices {
 public:
  TermMatrices(int64_t row_count, int64_t column_count)
      : column_count_(column_count),
        stride_(row_count * column_count + 16),
        storage_(at::empty({kTermCount * stride_})),
        data_(storage_.data_ptr<float>()) {}

  [[nodiscard]] CellPointers get_cells(int64_t row) const {
    return make_strided_pointers(data_ + row * column_count_, stride_);
  }
  [[nodiscard]] float* get_data(int64_t index) const { return data_ + index * stride_; }
  [[nodiscard]] MatrixView slice_rows(int64_t index, int64_t first_row, int64_t row_count) const {
    return {get_data(index) + first_row * column_count_, row_count, column_count_, column_count_};
  }

 private:
  int64_t column_count_;
  int64_t stride_;
  Tensor storage_;
  float* data_;
};

template <typename Body>
void run_parallel_loop(int64_t iteration_count, const Body& body) {
  at::parallel_for(0, iteration_count, 1, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) body(i);
  });
}

/// Returns the kernel terms in column panels: [36, out / kPanelWidth x in, kPanelWidth].
TermMatrices transform_kernel(const Tensor& kernel, bool is_flipped) {
  const int64_t in_channels = kernel.size(2);
  const int64_t out_channels = kernel.size(3);
  TermMatrices terms(out_channels / kPanelWidth * in_channels, kPanelWidth);
  const auto weights = kernel.accessor<float, 4>();
  run_parallel_loop(out_channels / kPanelWidth * in_channels, [&](int64_t row) {
    float taps[9][kPanelWidth];
    for (int64_t c = 0; c < kPanelWidth; ++c) {
      for (int tap = 0; tap < 9; ++tap) {
        taps[is_flipped ? 8 - tap : tap][c] =
            weights[tap / 3][tap % 3][row % in_channels][row / in_channels * kPanelWidth + c];
      }
    }
    apply_transform(Transform::kKernel, make_strided_pointers(taps[0], kPanelWidth),
                    terms.get_cells(row), kPanelWidth);
  });
  return terms;
}

/// Buffers for processing the input tiles in chunks that fit in cache.
struct ChunkBuffers {
  TiledFeatureMap inputs;
  int64_t in_channels;
  TermMatrices patches;   // the transformed inputs of the current chunk
  TermMatrices products;  // filled by the caller
  std::vector<float> zeros;

  ChunkBuffers(const Tensor& x, int64_t out_channels)
      : inputs(x),
        in_channels(x.size(3)),
        patches(kTilesPerChunk, in_channels),
        products(kTilesPerChunk, out_channels),
        zeros(std::max(in_channels, out_channels)) {}

  /// Calls body(first_tile, tile_count) for each chunk, after filling `patches`.
  template <typename Body>
  void for_each_chunk(const Body& body) {
    const int64_t end_tile = inputs.get_tile_count();
    for (int64_t first_tile = 0; first_tile < end_tile; first_tile += kTilesPerChunk) {
      const int64_t tile_count = std::min(kTilesPerChunk, end_tile - first_tile);
      run_parallel_loop(tile_count, [&](int64_t t) {
        const CellPointers patch = inputs.get_cells(first_tile + t, kPatchSize, zeros.data());
        apply_transform(Transform::kInput, patch, patches.get_cells(t), in_channels);
      });
      body(first_tile, tile_count);
    }
  }
};

}  // namespace

Tensor compute_convolution(const Tensor& x, const Tensor& kernel, const ConvolveOptions& options) {
  const int64_t in_channels = kernel.size(2);
  const int64_t out_channels = kernel.size(3);
  Tensor y = at::empty({x.size(0), x.size(1), x.size(2), out_channels});
  const TiledFeatureMap outputs(y);
  const TiledFeatureMap residuals(options.residual.defined() ? options.residual : y);
  const TermMatrices kernel_terms = transform_kernel(kernel, options.is_flipped);
  ChunkBuffers chunks(x, out_channels);
  chunks.for_each_chunk([&](int64_t first_tile, int64_t tile_count) {
    run_parallel_loop(kTermCount, [&](int64_t term) {
      for (int64_t column = 0; column < out_channels; column += kPanelWidth) {
        run_gemm(chunks.patches.slice_rows(term, 0, tile_count),
                 kernel_terms.slice_rows(term, column / kPanelWidth * in_channels, in_channels),
                 chunks.products.get_data(term) + column, out_channels);
      }
    });
    run_parallel_loop(tile_count, [&](int64_t t) {
      thread_local ScratchBuffer<float> padding_scratch;
      const CellPointers tile =
          outputs.get_cells(first_tile + t, kTileSize, padding_scratch.reserve(out_channels));
      apply_transform(Transform::kOutput, chunks.products.get_cells(t), tile, out_channels);
      if (!options.bias.defined()) return;
      run_epilogue(tile, options.bias.const_data_ptr<float>(),
                   options.residual.defined()
                       ? residuals.get_cells(first_tile + t, kTileSize, chunks.zeros.data())
                       : make_strided_pointers(chunks.zeros.data(), 0),
                   out_channels);
    });
  });
  return y;
}

Tensor compute_kernel_gradient(const Tensor& x, const Tensor& dy) {
  const int64_t in_channels = x.size(3);
  const int64_t out_channels = dy.size(3);
  const TiledFeatureMap gradients(dy);
  const TermMatrices sums(in_channels, out_channels);
  ChunkBuffers chunks(x, out_channels);
  chunks.for_each_chunk([&](int64_t first_tile, int64_t tile_count) {
    run_parallel_loop(tile_count, [&](int64_t t) {
      const CellPointers tile = gradients.get_cells(first_tile + t, kTileSize, chunks.zeros.data());
      apply_transform(Transform::kOutputGradient, tile, chunks.products.get_cells(t), out_channels);
    });
    run_parallel_loop(kTermCount, [&](int64_t term) {
      thread_local PackedMatrix panels;
      panels.pack(chunks.products.slice_rows(term, 0, tile_count), GemmKernel::kFloat32);
      panels.multiply(chunks.patches.slice_rows(term, 0, tile_count).t(), sums.get_data(term),
                      out_channels,
                      /*accumulate=*/first_tile > 0);
    });
  });
  Tensor gradient = at::empty({3, 3, in_channels, out_channels});
  run_parallel_loop(in_channels, [&](int64_t row) {
    float* first_tap = gradient.data_ptr<float>() + row * out_channels;
    const CellPointers taps = make_strided_pointers(first_tap, in_channels * out_channels);
    apply_transform(Transform::kKernelGradient, sums.get_cells(row), taps, out_channels);
  });
  return gradient;
}

}  // namespace osgar::ops::cpu
