#include "data/video_pattern.h"

#include <set>

#include "base/strings.h"

namespace osgar::data {
namespace {

constexpr size_t kMaxRegexBytes = 1024;  // std::regex recurses once per character

}  // namespace

std::optional<VideoPattern> VideoPattern::read_pattern(ConfigSection& section) {
  std::string text;
  section.read("video_pattern", text);
  if (text.empty()) return std::nullopt;
  if (text.size() > kMaxRegexBytes) {
    section.throw_invalid_value("video_pattern", fmt::format("exceeds {} bytes.", kMaxRegexBytes));
  }
  try {
    return VideoPattern(text);
  } catch (const std::regex_error& error) {
    section.throw_invalid_value("video_pattern",
                                fmt::format("is not a regular expression: {}.", error.what()));
  }
}

std::string VideoPattern::extract_video_name(const std::string& id) const {
  if (id.size() > kMaxRegexBytes) {
    throw_user_error("data.video_pattern applies to IDs of up to {} bytes, but one has {}.",
                     kMaxRegexBytes, id.size());
  }
  std::smatch match;
  std::regex_search(id, match, regex_);
  std::string video_name = match.str(match.size() > 1 ? 1 : 0);
  if (!video_name.empty()) return video_name;
  throw_user_error("data.video_pattern={} finds no video name in {}. It must match every clip.",
                   text_, quote_text(id));
}

void check_video_count(Dataset& dataset) {
  constexpr size_t kMinClipCount = 4;
  std::set<std::string_view> video_names;
  for (const Clip& clip : dataset.clips) video_names.insert(clip.video_name);
  const size_t clip_count = dataset.clips.size();
  if (clip_count < kMinClipCount || 10 * video_names.size() < 9 * clip_count) return;
  dataset.warnings.push_back(
      {"one_clip_per_video",
       fmt::format("The {} clips count as {} videos, such as {}. If clips share a recording, the "
                   "confidence intervals and the threshold cannot be trusted. Set "
                   "data.video_pattern to a regular expression that finds the recording in that "
                   "name, or to .+ if the clips are independent.",
                   clip_count, video_names.size(), quote_text(*video_names.begin()))});
}

}  // namespace osgar::data
