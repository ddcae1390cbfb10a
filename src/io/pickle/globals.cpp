#include <utf8proc.h>

#include <algorithm>
#include <numeric>

#include "base/strings.h"
#include "io/pickle/graph.h"
#include "osgar/base/error.h"

namespace osgar::io::pickle {
namespace {

constexpr size_t kMaxAxisCount = 32;
constexpr int64_t kPrecountedAxisCount = 4;  // InstructionReader counts these in every call

template <typename Type>
const Type& get_argument(const Graph& graph, const List& list, size_t index) {
  if (index >= list.items.size()) graph.throw_corrupt(fmt::format("argument {} is missing", index));
  return graph.get_as<Type>(list.items[index]);
}

std::vector<int64_t> read_axis_values(Graph& graph, const List& arguments, size_t index) {
  const List& list = get_argument<List>(graph, arguments, index);
  if (list.items.size() > kMaxAxisCount)
    graph.throw_corrupt(fmt::format("an array has {} axes, more than 32", list.items.size()));
  graph.add_value_count(std::max(std::ssize(list.items) - kPrecountedAxisCount, 0L));
  std::vector<int64_t> numbers;
  numbers.reserve(list.items.size());
  for (Node* node : list.items) numbers.push_back(graph.get_as<int64_t>(node));
  return numbers;
}

/// Returns a buffer to decode `encoded_bytes` into. All buffers together may not exceed the file.
std::string& allocate_decoded_buffer(Graph& graph, std::string_view encoded_bytes) {
  graph.decoded_size += encoded_bytes.size();
  if (graph.decoded_size > graph.bytes.size())
    graph.throw_corrupt("decoded size exceeds file size");
  std::string& buffer = graph.decoded_buffers.emplace_back();
  buffer.reserve(encoded_bytes.size());
  return buffer;
}

Array make_array(const Graph& graph, DType dtype, std::vector<int64_t> shape, bool is_fortran_order,
                 std::string_view bytes) {
  std::vector<int64_t> strides(shape.size());
  int64_t element_count = 1;
  for (size_t i = 0; i < shape.size(); ++i) {
    const size_t axis = is_fortran_order ? i : shape.size() - 1 - i;
    strides[axis] = element_count;
    if (shape[axis] < 0 || __builtin_mul_overflow(element_count, shape[axis], &element_count)) {
      graph.throw_corrupt(fmt::format("invalid shape: axis {} has size {}", axis, shape[axis]));
    }
  }
  if (dtype.is_numeric() &&
      (std::ssize(bytes) / dtype.size != element_count || std::ssize(bytes) % dtype.size != 0)) {
    graph.throw_corrupt(
        fmt::format("an array's byte count {} does not match its shape", bytes.size()));
  }
  return {dtype, std::move(shape), std::move(strides), bytes};
}

void permute_axes(const Graph& graph, Array& array, const std::vector<int64_t>& axes) {
  std::vector<int64_t> identity(array.shape.size());
  std::iota(identity.begin(), identity.end(), 0);
  if (!std::ranges::is_permutation(axes, identity))
    graph.throw_corrupt("an array's axis order is not a permutation");
  const Array original_array = array;
  for (size_t i = 0; i < axes.size(); ++i) {
    array.shape[i] = original_array.shape[axes[i]];
    array.strides[i] = original_array.strides[axes[i]];
  }
}

/// Converts the UTF-32 `bytes` of a `numpy.str_`.
Text to_utf8(Graph& graph, DType dtype, std::string_view bytes) {
  const Array code_points =
      make_array(graph, {.kind = 'u', .size = 4, .is_big_endian = dtype.is_big_endian},
                 {std::ssize(bytes) / 4}, false, bytes);
  std::string& text = allocate_decoded_buffer(graph, bytes);
  for (const int64_t code_point :
       decode_elements<int64_t>(code_points).value_or(std::vector<int64_t>())) {
    uint8_t utf8_bytes[4];
    text.append(utf8_bytes,
                utf8_bytes + utf8proc_encode_char(static_cast<int32_t>(code_point), utf8_bytes));
  }
  return {text};
}

/// Emulates `numpy.dtype(code)`, for a code such as "f8". set_state() sets the byte order.
Node make_dtype(Graph& graph, const List& arguments) {
  const std::string_view code = get_argument<Text>(graph, arguments, 0).bytes.substr(0, 16);
  if (code.empty()) graph.throw_corrupt("a dtype has no name");
  return {DType{.kind = code[0], .size = parse_number<int64_t>(code.substr(1)).value_or(0)}};
}

/// Emulates `_reconstruct`. set_state() then sets the dtype, shape and data.
Node make_empty_array(Graph& /*graph*/, const List& /*arguments*/) {
  return {std::make_unique<Array>()};
}

/// Emulates `_frombuffer(data, dtype, shape, order, axes)`. Only the order "K" has `axes`.
Node make_array_from_buffer(Graph& graph, const List& arguments) {
  const std::string_view order = get_argument<Text>(graph, arguments, 3).bytes;
  Array array = make_array(graph, get_argument<DType>(graph, arguments, 1),
                           read_axis_values(graph, arguments, 2), order == "F",
                           get_argument<Text>(graph, arguments, 0).bytes);
  if (order == "K") permute_axes(graph, array, read_axis_values(graph, arguments, 4));
  return {std::make_unique<Array>(std::move(array))};
}

/// Emulates `scalar(dtype, data)`.
Node make_scalar(Graph& graph, const List& arguments) {
  const DType dtype = get_argument<DType>(graph, arguments, 0);
  const std::string_view bytes = get_argument<Text>(graph, arguments, 1).bytes;
  if (dtype.kind == 'U') return {to_utf8(graph, dtype, bytes)};
  return {std::make_unique<Array>(make_array(graph, dtype, {}, false, bytes))};
}

/// Emulates `encode(text, "latin1")`, which protocol 2 uses because it has no bytes type.
Node make_bytes(Graph& graph, const List& arguments) {
  if (arguments.items.empty()) return {Text{}};
  const std::string_view text = get_argument<Text>(graph, arguments, 0).bytes;
  std::string& bytes = allocate_decoded_buffer(graph, text);
  for (size_t i = 0; i < text.size(); ++i) {
    const auto lead_byte = static_cast<uint8_t>(text[i]);
    const bool is_two_byte_sequence = lead_byte >= 0x80 && i + 1 < text.size();
    bytes +=
        static_cast<char>(is_two_byte_sequence ? lead_byte << 6 | (text[++i] & 0x3f) : lead_byte);
  }
  return {Text{bytes}};
}

/// Returns an empty dict, to which later opcodes add items. It ignores a defaultdict's factory.
Node make_dict(Graph& graph, const List& arguments) {
  if (!arguments.items.empty() && std::holds_alternative<List>(arguments.items[0]->value)) {
    graph.throw_corrupt("it has an OrderedDict from Python 2");
  }
  return {Dict{}};
}

Node make_set(Graph& graph, const List& arguments) {
  const List& members = get_argument<List>(graph, arguments, 0);
  graph.add_value_count(std::ssize(members.items));
  return {members};
}

Node throw_not_callable(Graph& graph, const List& /*arguments*/) {
  graph.throw_corrupt("it calls a type that is allowed only as an argument");
}

struct AllowedGlobal {
  std::string_view module;
  std::string_view name;
  Global global;
};

constexpr AllowedGlobal kAllowedGlobals[] = {
    {"numpy", "dtype", {make_dtype}},
    {"numpy", "ndarray", {throw_not_callable}},
    {"numpy._core.multiarray", "_reconstruct", {make_empty_array}},
    {"numpy._core.multiarray", "scalar", {make_scalar}},
    {"numpy._core.numeric", "_frombuffer", {make_array_from_buffer}},
    {"_codecs", "encode", {make_bytes}},
    {"collections", "OrderedDict", {make_dict}},
    {"collections", "defaultdict", {make_dict}},
    {"builtins", "bytes", {make_bytes}},
    {"builtins", "set", {make_set}},
    {"builtins", "frozenset", {make_set}},
    {"builtins", "dict", {throw_not_callable}},
    {"builtins", "list", {throw_not_callable}},
    {"builtins", "float", {throw_not_callable}},
    {"builtins", "int", {throw_not_callable}},
    {"builtins", "long", {throw_not_callable}},
};

/// Returns the current name of `module`, since NumPy 1 and protocol 2 use older names.
std::string_view normalize_module_name(std::string_view module) {
  if (module == "numpy.core.multiarray") return "numpy._core.multiarray";
  if (module == "numpy.core.numeric") return "numpy._core.numeric";
  return module == "__builtin__" ? "builtins" : module;
}

}  // namespace

Global find_global(const Graph& graph, std::string_view module, std::string_view name) {
  const std::string_view module_name = normalize_module_name(module);
  for (const AllowedGlobal& entry : kAllowedGlobals) {
    if (entry.name == name && entry.module == module_name) return entry.global;
  }
  const std::string qualified_name = fmt::format("{}.{}", module.substr(0, 80), name.substr(0, 80));
  throw_file_error(graph.source,
                   "uses Python's {}, but osgar runs no code from a file. Save the data as dicts, "
                   "lists, numbers, text and NumPy arrays.",
                   escape_control_characters(sanitize_utf8(qualified_name)));
}

void set_state(Graph& graph, Node* target, const List& state) {
  if (auto* dtype = std::get_if<DType>(&target->value)) {
    dtype->is_big_endian = get_argument<Text>(graph, state, 1).bytes == ">";
    return;
  }
  // An array's state is (version, shape, dtype, is_fortran_order, data).
  const DType dtype = get_argument<DType>(graph, state, 2);
  *graph.get_as<std::unique_ptr<Array>>(target) = make_array(
      graph, dtype, read_axis_values(graph, state, 1), get_argument<int64_t>(graph, state, 3) != 0,
      dtype.is_numeric() ? get_argument<Text>(graph, state, 4).bytes : "");
}

}  // namespace osgar::io::pickle
