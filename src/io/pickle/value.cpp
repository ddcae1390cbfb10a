#include "io/pickle/value.h"

#include <fmt/ranges.h>

#include "base/file_io.h"
#include "base/strings.h"
#include "io/pickle/graph.h"
#include "osgar/base/error.h"

namespace osgar::io {
namespace {

using namespace pickle;

const Array* get_array(const Node& node) {
  const auto* array = std::get_if<std::unique_ptr<Array>>(&node.value);
  return array != nullptr ? array->get() : nullptr;
}

/// Returns a summary of `node` for messages, with lists expanded to `depth` levels.
std::string format_node(const Node& node, int depth = 1) {
  constexpr size_t kMaxDisplayedItemCount = 4;
  constexpr size_t kMaxDisplayedBytes = 60;
  if (std::holds_alternative<None>(node.value)) return "None";
  if (std::holds_alternative<Dict>(node.value)) return "a dict";
  if (const auto* number = std::get_if<int64_t>(&node.value)) return fmt::to_string(*number);
  if (const auto* number = std::get_if<double>(&node.value)) return fmt::to_string(*number);
  if (const auto* text = std::get_if<Text>(&node.value)) {
    return quote_text(text->bytes.substr(0, kMaxDisplayedBytes));
  }
  if (const auto* list = std::get_if<List>(&node.value)) {
    if (depth == 0 || list->items.size() > kMaxDisplayedItemCount) return "a list";
    std::string item_text;
    for (const Node* item : list->items) item_text += ", " + format_node(*item, depth - 1);
    return "(" + item_text.erase(0, 2) + ")";
  }
  const Array* array = get_array(node);
  if (array == nullptr) return "a Python type";
  if (!array->dtype.is_numeric()) return "an array of text, objects or records";
  const auto scalar = array->shape.empty() ? decode_elements<double>(*array) : std::nullopt;
  return scalar ? fmt::to_string(scalar->front())
                : fmt::format("an array of shape ({})", fmt::join(array->shape, ", "));
}

}  // namespace

PickleValue::PickleValue(std::shared_ptr<const Graph> graph, const Node* node, std::string key_path)
    : graph_(std::move(graph)), node_(node), key_path_(std::move(key_path)) {}

PickleValue PickleValue::load(const std::filesystem::path& path) {
  std::error_code size_error;  // read_file() reports it
  // A large file of another format is rejected before it is read.
  if (std::filesystem::file_size(path, size_error) > kMaxPickleValueCount && !size_error) {
    check_protocol(read_byte_range(path, 0, 2), path.string());
  }
  return parse(read_file(path, kMaxPickleBytes), path.string());
}

PickleValue PickleValue::parse(std::string bytes, std::string source) {
  auto graph = std::make_shared<Graph>();
  graph->source = std::move(source);
  graph->bytes = std::move(bytes);
  const Node* root = unpickle(*graph);
  return {std::move(graph), root, ""};
}

template <typename Type>
const Type& PickleValue::get_as(std::string_view expected) const {
  if (const Type* value = std::get_if<Type>(&node_->value)) return *value;
  throw_type_error(expected);
}

template <typename Number>
Number PickleValue::to_number() const {
  std::optional<Number> number;
  const auto& value = node_->value;
  if (const auto* integer = std::get_if<int64_t>(&value)) number = convert_number<Number>(*integer);
  if (const auto* real = std::get_if<double>(&value)) number = convert_number<Number>(*real);
  if (const Array* array = get_array(*node_); array != nullptr && array->dtype.is_numeric() &&
                                              std::ssize(array->bytes) == array->dtype.size) {
    if (const auto values = decode_elements<Number>(*array)) number = values->front();
  }
  if (!number) throw_type_error(std::is_integral_v<Number> ? "an integer" : "a number");
  return *number;
}

bool PickleValue::is_none() const { return std::holds_alternative<None>(node_->value); }
bool PickleValue::is_text() const { return std::holds_alternative<Text>(node_->value); }
bool PickleValue::is_dict() const { return std::holds_alternative<Dict>(node_->value); }

int64_t PickleValue::to_int() const { return to_number<int64_t>(); }
std::string PickleValue::to_string() const { return std::string(get_as<Text>("text").bytes); }

std::vector<PickleValue> PickleValue::get_items() const {
  const size_t item_count = get_as<List>("a list").items.size();
  std::vector<PickleValue> items;
  items.reserve(item_count);
  for (size_t i = 0; i < item_count; ++i) items.push_back((*this)[i]);
  return items;
}

PickleValue PickleValue::operator[](size_t index) const {
  const List& list = get_as<List>("a list");
  if (index >= list.items.size())
    throw_type_error(fmt::format("a list of at least {} items", index + 1));
  return make_child(list.items[index], fmt::to_string(index));
}

std::vector<std::pair<PickleValue, PickleValue>> PickleValue::get_entries() const {
  const std::vector<Node*>& items = get_as<Dict>("a dict").items;
  std::vector<std::pair<PickleValue, PickleValue>> entries;
  entries.reserve(items.size() / 2);
  for (size_t i = 0; i < items.size(); i += 2) {
    entries.emplace_back(make_child(items[i], "a key"),
                         make_child(items[i + 1], format_node(*items[i])));
  }
  return entries;
}

std::optional<PickleValue> PickleValue::find(std::string_view key) const {
  const std::vector<Node*>& items = get_as<Dict>("a dict").items;
  for (size_t i = 0; i < items.size(); i += 2) {
    const auto* text = std::get_if<Text>(&items[i]->value);
    if (text == nullptr || text->bytes != key) continue;
    return make_child(items[i + 1], format_node(*items[i]));
  }
  return std::nullopt;
}

PickleValue PickleValue::operator[](std::string_view key) const {
  if (std::optional<PickleValue> value = find(key)) return std::move(*value);
  throw_invalid_value(fmt::format("has no key \"{}\". Check the file format.", key));
}

const std::vector<int64_t>& PickleValue::get_shape() const {
  const Array& array = *get_as<std::unique_ptr<Array>>("a NumPy array");
  if (!array.dtype.is_numeric()) throw_type_error("an array of numbers");
  return array.shape;
}

template <typename Number>
std::vector<Number> PickleValue::to_vector() const {
  if (const auto* list = std::get_if<List>(&node_->value)) {
    std::vector<Number> numbers(list->items.size());
    for (size_t i = 0; i < numbers.size(); ++i) numbers[i] = (*this)[i].to_number<Number>();
    return numbers;
  }
  const Array* array = get_array(*node_);
  if (array == nullptr) return {to_number<Number>()};
  if (!array->dtype.is_numeric()) throw_type_error("an array of numbers");
  if (auto numbers = decode_elements<Number>(*array)) return std::move(*numbers);
  throw_invalid_value("must contain only integers. Check the file format.");
}

template std::vector<float> PickleValue::to_vector() const;
template std::vector<double> PickleValue::to_vector() const;
template std::vector<int64_t> PickleValue::to_vector() const;

void PickleValue::throw_invalid_value(std::string_view problem) const {
  throw_file_error(graph_->source, "{} {}", key_path_.empty() ? "its content" : key_path_, problem);
}

void PickleValue::throw_type_error(std::string_view expected) const {
  throw_invalid_value(
      fmt::format("is {}, but must be {}. Check the file format.", format_node(*node_), expected));
}

PickleValue PickleValue::make_child(const Node* node, std::string_view key) const {
  return {graph_, node, fmt::format("{}[{}]", key_path_, key)};
}

}  // namespace osgar::io
