#include "openset/scores/builtin.h"
#include "osgar/openset/probability.h"

namespace osgar::openset {
namespace {

using at::Tensor;
using LogitFunction = std::function<Tensor(const Tensor& logits)>;

struct MethodScore : Score {
  [[nodiscard]] Tensor compute_scores(const InferenceResult& result) const override {
    return result.outputs.score;
  }
};

class LogitScore : public Score {
 public:
  explicit LogitScore(LogitFunction score_function) : score_function_(std::move(score_function)) {}

  [[nodiscard]] Tensor compute_scores(const InferenceResult& result) const override {
    return score_function_(result.outputs.logits.to(at::kDouble));
  }

 private:
  LogitFunction score_function_;
};

ScoreSpec make_logit_score_spec(const LogitFunction& score_function) {
  return [score_function] { return std::make_shared<LogitScore>(score_function); };
}

}  // namespace

ScoreSpec configure_own(ConfigSection& /*section*/, const BackboneSpec& /*backbone*/) {
  return [] { return std::make_shared<MethodScore>(); };
}

ScoreSpec configure_max_softmax(ConfigSection& /*section*/, const BackboneSpec& /*backbone*/) {
  return make_logit_score_spec(compute_msp_score);
}

ScoreSpec configure_max_logit(ConfigSection& /*section*/, const BackboneSpec& /*backbone*/) {
  return make_logit_score_spec([](const Tensor& logits) { return -logits.amax(1); });
}

ScoreSpec configure_energy(ConfigSection& section, const BackboneSpec& /*backbone*/) {
  double temperature = 1;
  section.read("temperature", temperature, make_closed_range(1e-4, 1e4));
  return make_logit_score_spec(
      [=](const Tensor& logits) { return -temperature * (logits / temperature).logsumexp(1); });
}

ScoreSpec configure_gen(ConfigSection& section, const BackboneSpec& /*backbone*/) {
  double gamma = 0.1;
  int64_t top_class_count = 100;
  section.read("gamma", gamma, {.minimum = 0, .maximum = 1, .excludes_minimum = true});
  section.read("classes", top_class_count, make_range_at_least(1));
  return make_logit_score_spec([=](const Tensor& logits) {
    const Tensor probabilities =
        std::get<0>(logits.softmax(1).topk(std::min(top_class_count, logits.size(1))));
    const Tensor complements =
        at::cat({compute_msp_score(logits).unsqueeze(1), 1 - probabilities.slice(1, 1)}, 1);
    return (probabilities * complements).pow(gamma).sum(1);
  });
}

}  // namespace osgar::openset
