#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>

namespace osgar {

/// Combines `value` into `state` with the SplitMix64 finalizer. Seeds, validation splits and data
/// fingerprints depend on it, so its output must be identical on every platform and release.
constexpr uint64_t hash_combine(uint64_t state, uint64_t value) {
  uint64_t z = state * 0x2545f4914f6cdd1d + value + 0x9e3779b97f4a7c15;
  z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
  z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
  return z ^ (z >> 31);
}

inline uint64_t hash_combine(uint64_t state, std::span<const std::byte> bytes) {
  for (size_t offset = 0; offset < bytes.size(); offset += sizeof(uint64_t)) {
    uint64_t word = 0;
    std::memcpy(&word, &bytes[offset], std::min(sizeof word, bytes.size() - offset));
    state = hash_combine(state, word);
  }
  return hash_combine(state, bytes.size());
}

inline uint64_t hash_combine(uint64_t state, std::string_view text) {
  return hash_combine(state, std::as_bytes(std::span(text)));
}

}  // namespace osgar
