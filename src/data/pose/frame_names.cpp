#include "data/pose/frame_names.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "base/strings.h"

namespace osgar::data {
namespace {

constexpr std::string_view kDigits = "0123456789";
constexpr std::string_view kWordSeparators = "-_./\\ ";
constexpr int64_t kMinUnixTimestamp = 1'000'000'000;  // in seconds: the year 2001

/// Removes the suffix `.rf.<hash>.jpg` that Roboflow appends.
std::string_view strip_export_hash(std::string_view name) {
  return name.substr(0, name.rfind(".rf."));
}

/// Returns word `index` of `name` if it has at least eight hexadecimal digits and nothing else.
std::string_view find_hexadecimal_word(std::string_view name, size_t index) {
  const std::vector<std::string_view> words = split_text(name, kWordSeparators);
  if (index >= words.size() || words[index].size() < 8) return {};
  const bool is_hexadecimal =
      words[index].find_first_not_of("0123456789abcdefABCDEF") == std::string_view::npos;
  return is_hexadecimal ? words[index] : std::string_view();
}

/// Removes word `index` from `names` if it is a distinct hash in each, like Label Studio's prefix.
void remove_hash_word(std::span<std::string> names, size_t index) {
  std::vector<std::string_view> words;
  for (const std::string& name : names) {
    if (words.emplace_back(find_hexadecimal_word(name, index)).empty()) return;
  }
  const auto is_decimal = [](std::string_view word) {
    return word.find_first_not_of(kDigits) == std::string_view::npos;
  };
  if (names.size() < 2 || std::ranges::all_of(words, is_decimal) ||
      std::set<std::string_view>(words.begin(), words.end()).size() < names.size()) {
    return;
  }
  for (size_t i = 0; i < names.size(); ++i)
    names[i].erase(words[i].data() - names[i].data(), words[i].size());
}

std::vector<std::string> strip_hashes(std::span<const std::string> names) {
  std::vector<std::string> stems;
  for (const std::string& name : names) stems.emplace_back(strip_export_hash(name));
  for (size_t index = split_text(stems.front(), kWordSeparators).size(); index > 0; --index)
    remove_hash_word(stems, index - 1);
  return stems;
}

/// Returns the start of the digit sequence of `name` that ends at `end`.
size_t find_number_start(std::string_view name, size_t end) {
  return name.substr(0, end).find_last_not_of(kDigits) + 1;
}

/// Returns the number in which `names` differ, or their last one if they are all equal.
std::optional<std::vector<int64_t>> parse_frame_numbers(std::span<const std::string_view> names) {
  const std::string_view first_name = names.front();
  size_t prefix_size = find_number_start(first_name, first_name.find_last_of(kDigits) + 1);
  for (const std::string_view name : names) {
    const auto mismatch = std::ranges::mismatch(first_name.substr(0, prefix_size), name);
    prefix_size = mismatch.in2 - name.begin();
  }
  prefix_size = find_number_start(first_name, prefix_size);
  const auto get_suffix = [&](std::string_view name) {
    return name.substr(std::min(name.find_first_not_of(kDigits, prefix_size), name.size()));
  };
  const std::string_view first_suffix = get_suffix(first_name);
  std::vector<int64_t> numbers;
  for (const std::string_view name : names) {
    const std::string_view suffix = get_suffix(name);
    const auto number =
        parse_number<int64_t>(name.substr(prefix_size, name.size() - prefix_size - suffix.size()));
    const bool has_other_number =
        suffix != first_suffix && (has_frame_number(suffix) || has_frame_number(first_suffix));
    if (!number || has_other_number) return std::nullopt;
    numbers.push_back(*number);
  }
  return numbers;
}

/// Returns the indices of `keys` in ascending order. Throws UserError if two keys are equal.
template <typename Key, typename Less>
std::vector<size_t> sort_distinct_frames(const std::vector<Key>& keys, Less is_less,
                                         std::span<const std::string> names,
                                         const std::filesystem::path& source) {
  std::vector<size_t> indices(keys.size());
  std::iota(indices.begin(), indices.end(), 0);
  const auto get_key = [&](size_t i) { return keys[i]; };
  std::ranges::stable_sort(indices, is_less, get_key);
  const auto duplicate = std::ranges::adjacent_find(indices, {}, get_key);
  if (duplicate == indices.end()) return indices;
  throw_file_error(source, "{} and {} name the same frame. Provide each frame of one video once.",
                   quote_text(names[duplicate[0]]), quote_text(names[duplicate[1]]));
}

FrameNumbers number_by_rank(std::span<const size_t> sorted_indices) {
  FrameNumbers frames{std::vector<int64_t>(sorted_indices.size()), /*is_by_order=*/true};
  for (int64_t rank = 0; const size_t i : sorted_indices) frames.numbers[i] = rank++;
  return frames;
}

}  // namespace

bool has_frame_number(std::string_view name) {
  return strip_export_hash(name).find_first_of(kDigits) != std::string_view::npos;
}

FrameNumbers number_frames(std::span<const std::string> names, FrameNumbering numbering,
                           const std::filesystem::path& source) {
  if (names.empty()) return {};
  const std::vector<std::string> stripped_names = strip_hashes(names);
  const std::vector<std::string_view> stems(stripped_names.begin(), stripped_names.end());
  if (numbering == FrameNumbering::kOrder) {
    return number_by_rank(sort_distinct_frames(stems, natural_less, names, source));
  }
  std::optional<std::vector<int64_t>> numbers = parse_frame_numbers(stems);
  if (!numbers) {
    const auto [first_name, last_name] = std::ranges::minmax(stems, natural_less);
    throw_file_error(source,
                     "the names {} to {} do not differ in exactly one number, so they may be of "
                     "several videos. Provide one video's numbered frames. To number poses by "
                     "the order of such names, set data.frame_numbers=order.",
                     quote_text(first_name), quote_text(last_name));
  }
  const std::vector<size_t> indices = sort_distinct_frames(*numbers, std::less(), names, source);
  if (numbering == FrameNumbering::kAuto && (*numbers)[indices.front()] >= kMinUnixTimestamp) {
    std::vector<int64_t> timestamps = *numbers;
    std::ranges::sort(timestamps);
    if (compute_median_step(timestamps) > 1) return number_by_rank(indices);
  }
  return {std::move(*numbers)};
}

FrameNumbers number_frame_files(std::span<const std::filesystem::path> files,
                                FrameNumbering numbering, const std::filesystem::path& directory) {
  std::vector<std::string> names;
  for (const std::filesystem::path& file : files) names.push_back(file.filename());
  return number_frames(names, numbering, directory);
}

int64_t compute_median_step(std::span<const int64_t> sorted_numbers) {
  std::vector<int64_t> steps;
  for (size_t i = 1; i < sorted_numbers.size(); ++i)
    steps.push_back(sorted_numbers[i] - sorted_numbers[i - 1]);
  if (steps.empty()) return 0;
  const auto median = steps.begin() + (std::ssize(steps) - 1) / 2;
  std::ranges::nth_element(steps, median);
  return *median;
}

}  // namespace osgar::data
