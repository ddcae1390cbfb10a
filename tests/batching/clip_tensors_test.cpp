#include "osgar/batching/clip_tensors.h"

#include "support/tensors.h"

namespace osgar::testing {
namespace {

/// Returns the keypoint tensor of one clip with one joint and two frames. Missing values are -1.
std::vector<float> flatten_clip_keypoints(const std::vector<data::Track>& people,
                                          int64_t max_person_count) {
  const data::Dataset dataset{
      .layout = {.joints = {"head"}}, .frame_count = 2, .clips = {{.people = people}}};
  const Tensor keypoints =
      batching::make_clip_tensors(dataset, std::vector<size_t>{0}, std::vector{0}, max_person_count)
          .keypoints.nan_to_num(-1);
  return {keypoints.const_data_ptr<float>(), keypoints.const_data_ptr<float>() + keypoints.numel()};
}

TEST(ClipTensors, SortsPeopleByMeanXThenMeanYThenTrack) {
  std::vector<data::Track> people = {
      {{{5, 0}, {5, 0}}}, {{{1, 9}, {1, 9}}}, {{{2, 3}, {0, 3}}}, {{{0, 3}, {2, 3}}}};
  for (int rotation = 0; rotation < 4; ++rotation) {
    std::ranges::rotate(people, people.begin() + 1);
    EXPECT_THAT(flatten_clip_keypoints(people, 5),
                ElementsAre(0, 3, 2, 3, 2, 3, 0, 3, 1, 9, 1, 9, 5, 0, 5, 0, -1, -1, -1, -1));
  }
}

TEST(ClipTensors, DropsLeastVisiblePeopleBeyondSlotCount) {
  const std::vector<data::Track> people = {
      {{{9, 0}, {9, 0}}}, {{{1, 1}, data::kMissingPoint}}, {{{4, 0}, {4, 0}}}};
  EXPECT_THAT(flatten_clip_keypoints(people, 2), ElementsAre(4, 0, 4, 0, 9, 0, 9, 0));
}

}  // namespace
}  // namespace osgar::testing
