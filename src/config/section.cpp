#include "osgar/config/section.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "base/strings.h"

namespace osgar {
namespace {

using Kind = ConfigNode::Kind;

bool is_in_range(double value, NumericRange range) {
  return (range.excludes_minimum ? value > range.minimum : value >= range.minimum) &&
         (range.excludes_maximum ? value < range.maximum : value <= range.maximum);
}

std::string format_range(NumericRange range) {
  const char* lower_relation = range.excludes_minimum ? "above" : "at least";
  const char* upper_relation = range.excludes_maximum ? "below" : "at most";
  if (!std::isfinite(range.maximum)) return fmt::format("{} {}", lower_relation, range.minimum);
  return fmt::format("{} {} and {} {}", lower_relation, range.minimum, upper_relation,
                     range.maximum);
}

ConfigNode make_nullable_scalar(const std::string& text) {
  return text.empty() ? ConfigNode{.kind = Kind::kNull} : ConfigNode::make_scalar(text);
}

}  // namespace

ConfigSection::ConfigSection(ConfigNode input)
    : state_(std::make_shared<SharedState>(SharedState{std::move(input), {}})) {}

ConfigSection ConfigSection::get_section(std::string_view key) {
  ConfigSection subsection = *this;
  subsection.path_ = get_key_path(key);
  if (const ConfigNode* node = find_node(key); node != nullptr && node->kind != Kind::kMap) {
    constexpr auto kProblem = "is a section, not a value. Write {}.<key>, or `{}: {{<key>: ...}}`.";
    throw_invalid_value(key, fmt::format(kProblem, subsection.path_, key));
  }
  state_->resolved_root.at(subsection.path_);
  return subsection;
}

template <typename Number>
Number ConfigSection::parse_value(std::string_view key, const std::string& text,
                                  NumericRange range) const {
  const std::optional<Number> number = parse_number<Number>(text);
  if (!number || !std::isfinite(static_cast<double>(*number))) {
    const char* expected = std::is_integral_v<Number> ? "an integer" : "a number like 0.5";
    throw_invalid_value(key, fmt::format("is \"{}\", but must be {}.", text, expected));
  }
  if (!is_in_range(static_cast<double>(*number), range)) {
    throw_invalid_value(key, fmt::format("is {}, but must be {}.", text, format_range(range)));
  }
  return *number;
}

template <ConfigNumber Number>
void ConfigSection::read(std::string_view key, std::optional<Number>& value, NumericRange range) {
  if (const ConfigNode* node = find_node(key)) {
    value = parse_value<Number>(key, get_scalar(key, *node), range);
  }
  record_value(key, make_nullable_scalar(value ? fmt::to_string(*value) : ""));
}

template <ConfigNumber Number>
void ConfigSection::read(std::string_view key, std::vector<Number>& values, NumericRange range) {
  if (const ConfigNode* node = find_node(key)) {
    values.clear();
    for (const std::string& text : get_scalar_list(key, *node)) {
      values.push_back(parse_value<Number>(key, text, range));
    }
  }
  std::vector<std::string> texts(values.size());
  std::ranges::transform(values, texts.begin(), [](Number value) { return fmt::to_string(value); });
  record_value(key, ConfigNode::make_list(texts));
}

template void ConfigSection::read(std::string_view, std::optional<int64_t>&, NumericRange);
template void ConfigSection::read(std::string_view, std::optional<double>&, NumericRange);
template void ConfigSection::read(std::string_view, std::vector<int64_t>&, NumericRange);
template void ConfigSection::read(std::string_view, std::vector<double>&, NumericRange);

void ConfigSection::read(std::string_view key, bool& value) {
  if (const ConfigNode* node = find_node(key)) {
    const std::vector<std::string> literals = {"false", "true", "no", "yes", "off", "on", "0", "1"};
    const std::optional<int> index = find_name(literals, get_scalar(key, *node));
    if (!index) throw_invalid_value(key, "is \"" + node->text + "\", but must be true or false.");
    value = *index % 2 == 1;
  }
  record_value(key, ConfigNode::make_scalar(value ? "true" : "false"));
}

void ConfigSection::read(std::string_view key, std::string& value) {
  if (const ConfigNode* node = find_node(key)) value = get_scalar(key, *node);
  record_value(key, make_nullable_scalar(value));
}

void ConfigSection::read(std::string_view key, std::filesystem::path& value) {
  if (const ConfigNode* node = find_node(key)) {
    std::string text = get_scalar(key, *node);
    const char* home = std::getenv("HOME");  // shells do not expand the ~ in data.path=~/sbu
    if (text.starts_with("~/") && home != nullptr) text.replace(0, 1, home);
    std::error_code ignored_error;  // the code that opens the path reports any error
    value = std::filesystem::weakly_canonical(node->base_directory / text, ignored_error);
    if (value.empty()) value = node->base_directory / text;
  }
  record_value(key, make_nullable_scalar(value.string()));
}

void ConfigSection::read(std::string_view key, std::vector<std::string>& values) {
  if (const ConfigNode* node = find_node(key)) values = get_scalar_list(key, *node);
  record_value(key, ConfigNode::make_list(values));
}

void ConfigSection::read(std::string_view key, std::vector<std::vector<std::string>>& rows) {
  if (const ConfigNode* node = find_node(key)) {
    if (node->kind != Kind::kList) {
      throw_invalid_value(key, "must be a list of lists, like [[a, b], [b, c]].");
    }
    rows.clear();
    for (const ConfigNode& row : node->children) rows.push_back(get_scalar_list(key, row));
  }
  ConfigNode list{.kind = Kind::kList};
  for (const auto& row : rows) list.children.push_back(ConfigNode::make_list(row));
  record_value(key, std::move(list));
}

size_t ConfigSection::read_choice_index(std::string_view key,
                                        const std::vector<std::string>& choices,
                                        size_t default_index) {
  size_t index = default_index;
  if (const ConfigNode* node = find_node(key)) {
    const std::string& name = get_scalar(key, *node);
    const std::optional<int> match = find_name(choices, name);
    if (!match) {
      throw_invalid_value(key, "cannot be \"" + name + "\". " + format_choices(name, choices));
    }
    index = static_cast<size_t>(*match);
  }
  record_value(key, ConfigNode::make_scalar(choices[index]));
  return index;
}

const ConfigNode* ConfigSection::find_node(std::string_view key) const {
  const ConfigNode* node = state_->input.find(get_key_path(key));
  return node != nullptr && node->kind != Kind::kNull ? node : nullptr;
}

void ConfigSection::throw_invalid_value(std::string_view key, std::string_view problem,
                                        ErrorCode code) const {
  const ConfigNode* node = state_->input.find(get_key_path(key));
  const bool has_location = node != nullptr && !node->source_location.empty();
  const std::string location = has_location ? node->source_location + ": " : "";
  throw_user_error(code, "{}{} {}", location, get_key_path(key), problem);
}

void ConfigSection::check_no_unread_keys() const {
  const ConfigNode* map = state_->input.find(path_);
  if (map == nullptr) return;
  for (const ConfigNode& child : map->children) {
    if (get_resolved_node().find(child.key) == nullptr) {
      std::vector<std::string> known_keys;
      for (const ConfigNode& entry : get_resolved_node().children) known_keys.push_back(entry.key);
      throw_user_error("{}: unknown key \"{}\". {}", child.source_location, get_key_path(child.key),
                       format_choices(child.key, known_keys));
    }
    if (child.kind == Kind::kMap) {
      ConfigSection subsection = *this;
      subsection.path_ = get_key_path(child.key);
      subsection.check_no_unread_keys();
    }
  }
}

const ConfigNode& ConfigSection::get_resolved_node() const {
  return state_->resolved_root.at(path_);
}

std::string ConfigSection::get_key_path(std::string_view key) const {
  return path_.empty() ? std::string(key) : fmt::format("{}.{}", path_, key);
}

void ConfigSection::record_value(std::string_view key, ConfigNode value) {
  state_->resolved_root.set(get_key_path(key), std::move(value));
}

const std::string& ConfigSection::get_scalar(std::string_view key, const ConfigNode& node) const {
  if (node.kind == Kind::kScalar) return node.text;
  throw_invalid_value(key, "must be a single value, not a list or a map.");
}

std::vector<std::string> ConfigSection::get_scalar_list(std::string_view key,
                                                        const ConfigNode& node) const {
  if (node.kind == Kind::kMap) throw_invalid_value(key, "must be a list, like [a, b].");
  std::vector<std::string> texts;
  for (const std::string_view token : split_text(node.text, ",")) texts.emplace_back(token);
  for (const ConfigNode& item : node.children) texts.push_back(get_scalar(key, item));
  return texts;
}

}  // namespace osgar
