#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "io/pickle/graph.h"

namespace osgar::io::pickle {
namespace {

static_assert(std::endian::native == std::endian::little);

enum class Half : uint16_t {};

float widen_element(Half half) {
  const auto bits = static_cast<uint32_t>(half);
  const uint32_t sign = (bits & 0x8000) << 16;
  const uint32_t magnitude = (bits & 0x7fff) << 13;
  if ((bits & 0x7c00) == 0x7c00) return std::bit_cast<float>(sign | magnitude | 0x7f800000);
  // Subnormals are converted from an integer, which works even with flush-to-zero enabled.
  if ((bits & 0x7c00) == 0) {
    return static_cast<float>(bits & 0x3ff) * (sign == 0 ? 0x1p-24F : -0x1p-24F);
  }
  return std::bit_cast<float>(sign | (magnitude + ((127 - 15) << 23)));
}

auto widen_element(auto value) { return value; }

/// Returns the elements of `bytes` in storage order.
template <typename Number, typename Stored, bool SwapBytes>
std::optional<std::vector<Number>> decode_buffer(std::string_view bytes) {
  std::vector<Number> numbers(bytes.size() / sizeof(Stored));
  for (size_t i = 0; i < numbers.size(); ++i) {
    std::array<char, sizeof(Stored)> raw_bytes;
    std::memcpy(raw_bytes.data(), bytes.data() + i * sizeof(Stored), sizeof(Stored));
    if constexpr (SwapBytes) std::ranges::reverse(raw_bytes);
    const auto number = convert_number<Number>(widen_element(std::bit_cast<Stored>(raw_bytes)));
    if (!number) return std::nullopt;
    numbers[i] = *number;
  }
  return numbers;
}

/// Decodes `array` as the first listed type whose size equals its element size.
template <typename Number, typename Stored, typename... WiderTypes>
std::optional<std::vector<Number>> decode_by_size(const Array& array) {
  if constexpr (sizeof...(WiderTypes) > 0) {
    if (array.dtype.size != sizeof(Stored)) return decode_by_size<Number, WiderTypes...>(array);
  }
  return array.dtype.is_big_endian ? decode_buffer<Number, Stored, true>(array.bytes)
                                   : decode_buffer<Number, Stored, false>(array.bytes);
}

template <typename Number>
std::vector<Number> to_c_order(const Array& array, std::vector<Number> elements) {
  if (std::ranges::is_sorted(array.strides, std::greater())) return elements;
  std::vector<Number> c_order_elements(elements.size());
  for (int64_t i = 0; i < std::ssize(c_order_elements); ++i) {
    int64_t source_index = 0;
    for (int64_t axis = std::ssize(array.shape) - 1, remainder = i; axis >= 0; --axis) {
      source_index += remainder % array.shape[axis] * array.strides[axis];
      remainder /= array.shape[axis];
    }
    c_order_elements[i] = elements[source_index];
  }
  return c_order_elements;
}

}  // namespace

bool DType::is_numeric() const {
  const bool is_integer = kind == 'i' || kind == 'u' || kind == 'b';
  return size == 1 ? is_integer
                   : (is_integer || kind == 'f') && (size == 2 || size == 4 || size == 8);
}

template <typename Number>
std::optional<std::vector<Number>> decode_elements(const Array& array) {
  const char kind = array.dtype.kind;
  auto elements = kind == 'f' ? decode_by_size<Number, Half, float, double>(array)
                  : kind == 'i'
                      ? decode_by_size<Number, int8_t, int16_t, int32_t, int64_t>(array)
                      : decode_by_size<Number, uint8_t, uint16_t, uint32_t, uint64_t>(array);
  if (!elements) return std::nullopt;
  return to_c_order(array, std::move(*elements));
}

template std::optional<std::vector<float>> decode_elements(const Array&);
template std::optional<std::vector<double>> decode_elements(const Array&);
template std::optional<std::vector<int64_t>> decode_elements(const Array&);

}  // namespace osgar::io::pickle
