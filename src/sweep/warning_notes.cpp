#include "sweep/warning_notes.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

namespace osgar::sweep {
namespace {

constexpr size_t kMaxDistinctMessageCount = 2;
constexpr std::string_view kDataNotesCode;  // groups the data notes, which have no code

/// Holds all text that one run has for one code.
struct RunMessage {
  size_t row_index;
  int64_t seed;
  std::string text;
};

std::map<std::string_view, std::vector<RunMessage>> group_messages_by_code(
    std::span<const SweepRowResult> rows) {
  std::map<std::string_view, std::vector<RunMessage>> messages_by_code;
  for (size_t row_index = 0; row_index < rows.size(); ++row_index) {
    for (const SweepRunResult& run : rows[row_index].runs) {
      if (!run.result) continue;
      std::map<std::string_view, std::vector<std::string>> texts_by_code;
      if (!run.result->data_notes.empty()) texts_by_code[kDataNotesCode] = run.result->data_notes;
      for (const auto& [code, text] : run.result->warnings) texts_by_code[code].push_back(text);
      for (const auto& [code, texts] : texts_by_code) {
        messages_by_code[code].push_back(
            {row_index, run.seed, fmt::to_string(fmt::join(texts, " "))});
      }
    }
  }
  return messages_by_code;
}

/// Returns the number of finished runs in the rows that have one of `messages`.
int64_t count_runs_of_rows(std::span<const RunMessage> messages,
                           std::span<const SweepRowResult> rows) {
  std::set<size_t> row_indices;
  for (const RunMessage& message : messages) row_indices.insert(message.row_index);
  int64_t run_count = 0;
  for (const size_t row_index : row_indices) {
    run_count += std::ranges::count_if(rows[row_index].runs,
                                       [](const auto& run) { return run.result.has_value(); });
  }
  return run_count;
}

}  // namespace

std::vector<std::vector<std::string>> make_warning_notes(std::span<const SweepRowResult> rows) {
  std::vector<std::vector<std::string>> notes_by_row(rows.size());
  for (const auto& [code, messages] : group_messages_by_code(rows)) {
    const char* title = code == kDataNotesCode ? "Data" : "Warning";
    std::set<std::string_view> texts;
    for (const RunMessage& message : messages) texts.insert(message.text);
    const int64_t run_count = count_runs_of_rows(messages, rows);
    const bool is_verbatim =
        texts.size() <= kMaxDistinctMessageCount && std::ssize(messages) == run_count;
    const RunMessage& example = messages.front();
    const std::string summary =
        fmt::format("{} in {} of these {} runs, such as {}, seed {}: {}", title, messages.size(),
                    run_count, rows[example.row_index].name, example.seed, example.text);
    for (const RunMessage& message : messages) {
      const std::string note = is_verbatim ? fmt::format("{}: {}", title, message.text) : summary;
      std::vector<std::string>& notes = notes_by_row[message.row_index];
      if (std::ranges::count(notes, note) == 0) notes.push_back(note);
    }
  }
  return notes_by_row;
}

std::string format_warning_codes(std::span<const SweepRunResult> runs) {
  std::set<std::string> codes;
  for (const SweepRunResult& run : runs) {
    if (!run.result) continue;
    for (const Warning& warning : run.result->warnings) codes.insert(warning.code);
  }
  return fmt::to_string(fmt::join(codes, " "));
}

void remove_threshold_warnings(StoredRun& run) {
  std::erase_if(run.warnings, [](const Warning& warning) {
    return warning.code == "threshold_on_training_clips" ||
           warning.code == "insufficient_calibration";
  });
}

}  // namespace osgar::sweep
