#pragma once

#include <cstddef>
#include <functional>

namespace osgar {

/// Runs task(0) .. task(task_count - 1) on the OpenMP threads, without LibTorch. If several throw,
/// it rethrows the exception of the lowest index, as a serial loop would.
void parallel_for_each(size_t task_count, const std::function<void(size_t)>& task);

}  // namespace osgar
