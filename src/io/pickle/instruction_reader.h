#pragma once

#include "io/pickle/graph.h"

// Decodes the instructions of the pickle format, as Python's pickletools module describes them.

namespace osgar::io::pickle {

// clang-format off
enum Opcode : uint8_t {
  kMark = '(', kStop = '.', kPop = '0', kPopMark = '1', kProto = 0x80, kFrame = 0x95,
  kNone = 'N', kTrue = 0x88, kFalse = 0x89, kFloat = 'G',
  kInt1 = 'K', kInt2 = 'M', kInt4 = 'J', kLong1 = 0x8a,
  kUnicode1 = 0x8c, kUnicode4 = 'X', kUnicode8 = 0x8d, kString1 = 'U', kString4 = 'T',
  kBytes1 = 'C', kBytes4 = 'B', kBytes8 = 0x8e, kByteArray8 = 0x96,
  kEmptyTuple = ')', kTuple = 't', kTuple1 = 0x85, kTuple2 = 0x86, kTuple3 = 0x87,
  kEmptyList = ']', kAppend = 'a', kAppends = 'e',
  kEmptySet = 0x8f, kAddItems = 0x90, kFrozenSet = 0x91,
  kEmptyDict = '}', kSetItem = 's', kSetItems = 'u',
  kPut1 = 'q', kPut4 = 'r', kMemoize = 0x94, kGet1 = 'h', kGet4 = 'j',
  kGlobal = 'c', kStackGlobal = 0x93, kReduce = 'R', kBuild = 'b',
};
// clang-format on

struct Instruction {
  uint8_t opcode = kStop;
  std::string_view operand = {};
  bool is_supported = true;  // if false, the following bytes cannot be decoded
};

/// Splits a pickle into instructions, and counts their values toward kMaxPickleValueCount.
class InstructionReader {
 public:
  explicit InstructionReader(Graph& graph) : graph_(graph), unread_bytes_(graph.bytes) {
    graph_.value_count = 0;
  }

  [[gnu::always_inline]] Instruction read_instruction() {
    const auto opcode = static_cast<uint8_t>(consume_bytes(1)[0]);
    // clang-format off
    switch (opcode) {
      case kStop: case kPop: case kPopMark: case kAppend: case kAppends: case kAddItems:
      case kSetItem: case kSetItems: case kMemoize: case kBuild: return {opcode};
      case kProto: case kPut1: return {opcode, consume_bytes(1)};
      case kPut4: return {opcode, consume_bytes(4)};
      case kFrame: return {opcode, consume_bytes(8)};

      case kMark: case kTrue: case kFalse: return read_reference(opcode, 0);
      case kInt1: case kGet1: return read_reference(opcode, 1);
      case kGet4: return read_reference(opcode, 4);

      case kNone: case kEmptyTuple: case kEmptyList: case kEmptySet: case kEmptyDict: case kTuple:
      case kTuple1: case kTuple2: case kTuple3: case kFrozenSet: case kStackGlobal:
        return read_value(opcode, 0);
      // Most calls construct an array, which is larger than other values.
      case kReduce: graph_.add_value_count(3); return {opcode};
      case kInt2: return read_value(opcode, 2);
      case kInt4: return read_value(opcode, 4);
      case kFloat: return read_value(opcode, 8);
      case kLong1: case kUnicode1: case kString1: case kBytes1: return read_string(opcode, 1);
      case kUnicode4: case kString4: case kBytes4: return read_string(opcode, 4);
      case kUnicode8: case kByteArray8: case kBytes8: return read_string(opcode, 8);
      case kGlobal: return read_two_lines(opcode);
      default: return {.opcode = opcode, .is_supported = false};
    }
    // clang-format on
  }

  /// Decodes `bytes` as a little-endian integer.
  [[nodiscard]] uint64_t decode_unsigned(std::string_view bytes) const {
    if (bytes.size() > sizeof(uint64_t)) graph_.throw_corrupt("an integer has more than 64 bits");
    uint64_t value = 0;
    for (int shift = 0; const char byte : bytes) {
      value |= uint64_t{static_cast<uint8_t>(byte)} << shift;
      shift += 8;
    }
    return value;
  }

  [[nodiscard]] size_t get_offset() const { return graph_.bytes.size() - unread_bytes_.size(); }

 private:
  std::string_view consume_bytes(uint64_t byte_count) {
    if (byte_count > unread_bytes_.size()) graph_.throw_corrupt("unexpected end of file");
    const std::string_view bytes = unread_bytes_.substr(0, byte_count);
    unread_bytes_.remove_prefix(byte_count);
    return bytes;
  }

  Instruction read_value(uint8_t opcode, uint64_t byte_count) {
    graph_.add_value_count(1);
    return {opcode, consume_bytes(byte_count)};
  }

  Instruction read_string(uint8_t opcode, uint64_t prefix_byte_count) {
    return read_value(opcode, decode_unsigned(consume_bytes(prefix_byte_count)));
  }

  /// A mark or an existing value costs only a pointer, so three of them count as one value.
  Instruction read_reference(uint8_t opcode, uint64_t byte_count) {
    if (reference_count_++ % 3 == 0) graph_.add_value_count(1);
    return {opcode, consume_bytes(byte_count)};
  }

  /// The returned operand excludes the second newline.
  Instruction read_two_lines(uint8_t opcode) {
    const Instruction instruction =
        read_value(opcode, unread_bytes_.find('\n', unread_bytes_.find('\n') + 1));
    consume_bytes(1);
    return instruction;
  }

  Graph& graph_;
  std::string_view unread_bytes_;
  int64_t reference_count_ = 0;
};

}  // namespace osgar::io::pickle
