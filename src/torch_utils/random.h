#pragma once

#include <ATen/core/Generator.h>

namespace osgar::torch_utils {

/// Returns the generator that random ops on this thread use for `device`. Pass it to ATen's random
/// functions, so that the members of an ensemble can train on separate CPU threads.
at::Generator get_generator(at::Device device);

/// Seeds get_generator() for the CPU and for `device`.
void seed_generators(uint64_t seed, at::Device device = at::kCPU);

/// Makes get_generator() on this thread draw from `generator` for its lifetime. For a CUDA
/// generator this swaps the state of the device's default generator, which ATen's operators use.
class GeneratorGuard {
 public:
  explicit GeneratorGuard(at::Generator& generator);
  ~GeneratorGuard();
  GeneratorGuard(const GeneratorGuard&) = delete;
  GeneratorGuard& operator=(const GeneratorGuard&) = delete;

 private:
  at::Generator& generator_;
  at::Generator previous_generator_;
};

class GeneratorStateGuard {
 public:
  explicit GeneratorStateGuard(at::Device device);
  ~GeneratorStateGuard();
  GeneratorStateGuard(const GeneratorStateGuard&) = delete;
  GeneratorStateGuard& operator=(const GeneratorStateGuard&) = delete;

 private:
  at::Generator generator_;
  at::Tensor state_;
};

}  // namespace osgar::torch_utils
