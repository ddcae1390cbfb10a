#include "base/parallel.h"

#include <atomic>
#include <exception>
#include <mutex>

namespace osgar {

void parallel_for_each(size_t task_count, const std::function<void(size_t)>& task) {
  std::atomic<size_t> first_failed_index = task_count;
  std::exception_ptr first_exception;
  std::mutex mutex;
#pragma omp parallel for schedule(dynamic)
  for (size_t i = 0; i < task_count; ++i) {
    if (i > first_failed_index) continue;
    try {
      task(i);
    } catch (...) {
      const std::scoped_lock lock(mutex);
      if (i < first_failed_index) {
        first_failed_index = i;
        first_exception = std::current_exception();
      }
    }
  }
  if (first_exception) std::rethrow_exception(first_exception);
}

}  // namespace osgar
