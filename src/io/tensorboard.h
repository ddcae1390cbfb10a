#pragma once

#include <map>
#include <string>

namespace osgar::io {

/// Builds the bytes of a TensorBoard event file. `wall_time` is in seconds since the Unix epoch.
class TensorBoardWriter {
 public:
  explicit TensorBoardWriter(double wall_time);

  void add_scalars(double wall_time, int64_t step, const std::map<std::string, double>& scalars);

  [[nodiscard]] const std::string& get_bytes() const { return bytes_; }

 private:
  void add_record(const std::string& event);

  std::string bytes_;
};

}  // namespace osgar::io
