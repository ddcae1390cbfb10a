#pragma once

#include <concepts>
#include <limits>
#include <memory>
#include <optional>

#include "osgar/base/error.h"
#include "osgar/config/node.h"

namespace osgar {

template <typename Type>
concept ConfigNumber = std::same_as<Type, int64_t> || std::same_as<Type, double>;

struct NumericRange {
  double minimum = -std::numeric_limits<double>::infinity();
  double maximum = std::numeric_limits<double>::infinity();
  bool excludes_minimum = false;
  bool excludes_maximum = false;
};
constexpr NumericRange make_range_at_least(double minimum) { return {.minimum = minimum}; }
constexpr NumericRange make_range_above(double minimum) {
  return {.minimum = minimum, .excludes_minimum = true};
}
constexpr NumericRange make_closed_range(double minimum, double maximum) {
  return {.minimum = minimum, .maximum = maximum};
}
constexpr NumericRange kHalfOpenUnitRange = {.minimum = 0, .maximum = 1, .excludes_maximum = true};

/// Reads one map of a config into typed fields. A field is unchanged if its key is missing or null,
/// so defaults are defined only in structs. Every read is recorded, which yields the resolved
/// config and identifies unknown keys.
class ConfigSection {
 public:
  explicit ConfigSection(ConfigNode input);

  /// Returns the section at `key`, which is empty if the key is missing.
  ConfigSection get_section(std::string_view key);

  template <ConfigNumber Number>
  void read(std::string_view key, Number& value, NumericRange range = {}) {
    std::optional<Number> optional_value = value;
    read(key, optional_value, range);
    value = optional_value.value_or(value);
  }
  template <ConfigNumber Number>
  void read(std::string_view key, std::optional<Number>& value, NumericRange range = {});
  void read(std::string_view key, bool& value);
  void read(std::string_view key, std::string& value);
  /// Resolves a relative path against the file that set it, or else the working directory.
  void read(std::string_view key, std::filesystem::path& value);
  /// Reads a list, which may also be written `a,b`.
  void read(std::string_view key, std::vector<std::string>& values);
  template <ConfigNumber Number>
  void read(std::string_view key, std::vector<Number>& values, NumericRange range = {});
  void read(std::string_view key, std::vector<std::vector<std::string>>& rows);

  /// Reads one of `choices`, which are in the order of the enumerators.
  template <typename Enum>
  void read_enum(std::string_view key, Enum& value, std::initializer_list<std::string> choices) {
    value = static_cast<Enum>(read_choice_index(key, choices, static_cast<size_t>(value)));
  }

  /// Returns the entry of `registry` whose `name` is at `key`, or the first if the key is missing.
  template <typename Registry>
  const auto& read_registry_entry(std::string_view key, const Registry& registry) {
    std::vector<std::string> choices;
    for (const auto& entry : registry) choices.emplace_back(entry.name);
    return registry[read_choice_index(key, choices, 0)];
  }

  /// Returns the input node at `key`, or null. It does not mark the key as read.
  [[nodiscard]] const ConfigNode* find_node(std::string_view key) const;

  /// Throws UserError: `<file>:<line>: <section>.<key> <problem>`.
  [[noreturn]] void throw_invalid_value(std::string_view key, std::string_view problem,
                                        ErrorCode code = ErrorCode::kGeneric) const;

  /// Throws UserError for any key of this section or its subsections that was not read.
  void check_no_unread_keys() const;

  /// Returns every key of this section that was read so far, with its final value.
  [[nodiscard]] const ConfigNode& get_resolved_node() const;

 private:
  struct SharedState {
    ConfigNode input;
    ConfigNode resolved_root;
  };

  [[nodiscard]] std::string get_key_path(std::string_view key) const;
  void record_value(std::string_view key, ConfigNode value);
  size_t read_choice_index(std::string_view key, const std::vector<std::string>& choices,
                           size_t default_index);
  [[nodiscard]] const std::string& get_scalar(std::string_view key, const ConfigNode& node) const;
  [[nodiscard]] std::vector<std::string> get_scalar_list(std::string_view key,
                                                         const ConfigNode& node) const;
  template <typename Number>
  Number parse_value(std::string_view key, const std::string& text, NumericRange range) const;

  std::shared_ptr<SharedState> state_;
  std::string path_;  // dotted, empty at the root
};

}  // namespace osgar
