#include <algorithm>
#include <array>
#include <bit>

#include "io/pickle/instruction_reader.h"
#include "io/pickle/value.h"
#include "osgar/base/error.h"

namespace osgar::io::pickle {
namespace {

class Unpickler {
 public:
  explicit Unpickler(Graph& graph) : graph_(graph), reader_(graph) {}

  const Node* execute_all() {
    while (true) {
      const Instruction instruction = reader_.read_instruction();
      if (instruction.opcode == kStop) return pop();
      execute_instruction(instruction.opcode, instruction.operand);
    }
  }

 private:
  void execute_instruction(uint8_t opcode, std::string_view operand) {
    const auto read_operand = [&] { return reader_.decode_unsigned(operand); };
    // clang-format off
    switch (opcode) {
      case kProto: case kFrame: break;
      case kMark: marks_.push_back(stack_.size()); break;
      case kPop: pop(); break;
      case kPopMark: pop_to_mark(); break;

      case kNone: push_node({None{}}); break;
      case kFalse: push_small_integer(0); break;
      case kTrue: push_small_integer(1); break;
      case kInt1: push_small_integer(read_operand()); break;
      case kInt2: push_node({static_cast<int64_t>(read_operand())}); break;
      case kInt4: case kLong1: push_node({sign_extend(read_operand(), operand.size())}); break;
      case kFloat: push_node({std::bit_cast<double>(__builtin_bswap64(read_operand()))}); break;
      case kUnicode1: case kString1: case kBytes1: case kUnicode4: case kString4: case kBytes4:
      case kUnicode8: case kByteArray8: case kBytes8: push_node({Text{operand}}); break;

      case kEmptyTuple: case kEmptyList: case kEmptySet: push_node({List{}}); break;
      case kTuple1: case kTuple2: case kTuple3: push_node({List{pop(opcode - kTuple1 + 1)}}); break;
      case kTuple: case kFrozenSet: push_node({List{pop_to_mark()}}); break;
      case kAppend: extend_container<List>(pop(1)); break;
      case kAppends: case kAddItems: extend_container<List>(pop_to_mark()); break;
      case kEmptyDict: push_node({Dict{}}); break;
      case kSetItem: extend_container<Dict>(pop(2)); break;
      case kSetItems: extend_container<Dict>(pop_to_mark()); break;

      case kPut1: case kPut4: put_memo(read_operand()); break;
      case kMemoize: put_memo(memo_.size()); break;
      case kGet1: case kGet4: push_memo_entry(read_operand()); break;

      case kGlobal: push_global(operand); break;
      case kStackGlobal: push_stack_global(); break;
      case kReduce: execute_reduce(); break;
      case kBuild: execute_build(); break;
      default: graph_.throw_corrupt(fmt::format("byte {} is the unsupported opcode {:#04x}",
                                                reader_.get_offset() - 1, opcode));
    }
    // clang-format on
  }

  static int64_t sign_extend(uint64_t bits, size_t byte_count) {
    if (byte_count == 0) return 0;
    const uint64_t unused_bit_count = 64 - 8 * byte_count;
    return static_cast<int64_t>(bits << unused_bit_count) >> unused_bit_count;
  }

  void push_node(Node node) { stack_.push_back(&graph_.nodes.emplace_back(std::move(node))); }

  /// Interns `value`, which is below 256: most operands of a pickled array are such integers.
  void push_small_integer(uint64_t value) {
    if (small_integers_[value] != nullptr) return stack_.push_back(small_integers_[value]);
    push_node({static_cast<int64_t>(value)});
    small_integers_[value] = top();
  }

  void require_stack_size(size_t node_count) const {
    if (node_count > stack_.size()) graph_.throw_corrupt("operand stack underflow");
  }

  Node* top() const {
    require_stack_size(1);
    return stack_.back();
  }

  Node* pop() {
    Node* node = top();
    stack_.pop_back();
    return node;
  }

  std::vector<Node*> pop(size_t node_count) {
    require_stack_size(node_count);
    std::vector<Node*> nodes(stack_.end() - static_cast<ptrdiff_t>(node_count), stack_.end());
    stack_.resize(stack_.size() - node_count);
    return nodes;
  }

  std::vector<Node*> pop_to_mark() {
    if (marks_.empty()) graph_.throw_corrupt("a container has no MARK opcode");
    const size_t mark_index = marks_.back();
    marks_.pop_back();
    require_stack_size(mark_index);
    return pop(stack_.size() - mark_index);
  }

  template <typename Container>
  void extend_container(const std::vector<Node*>& new_items) {
    if (std::is_same_v<Container, Dict> && new_items.size() % 2 != 0) {
      graph_.throw_corrupt("a dict key has no value");
    }
    std::vector<Node*>& items = graph_.get_as<Container>(top()).items;
    items.insert(items.end(), new_items.begin(), new_items.end());
  }

  void put_memo(uint64_t index) {
    // Picklers assign memo indices sequentially, from 0 or 1.
    const int64_t max_index = graph_.value_count + std::ssize(small_integers_);
    if (std::cmp_greater(index, max_index)) graph_.throw_corrupt("a memo index is out of sequence");
    memo_.resize(std::max<size_t>(memo_.size(), index + 1));
    memo_[index] = top();
  }

  void push_memo_entry(uint64_t index) {
    if (index >= memo_.size() || memo_[index] == nullptr) {
      graph_.throw_corrupt(fmt::format("memo index {} is undefined", index));
    }
    stack_.push_back(memo_[index]);
  }

  void push_global(std::string_view lines) {
    const size_t newline_offset = lines.find('\n');
    push_node(
        {find_global(graph_, lines.substr(0, newline_offset), lines.substr(newline_offset + 1))});
  }

  void push_stack_global() {
    const Text name = graph_.get_as<Text>(pop());
    const Text module = graph_.get_as<Text>(pop());
    push_node({find_global(graph_, module.bytes, name.bytes)});
  }

  void execute_reduce() {
    const List& arguments = graph_.get_as<List>(pop());
    push_node(graph_.get_as<Global>(pop()).construct(graph_, arguments));
  }

  void execute_build() {
    const List& state = graph_.get_as<List>(pop());
    set_state(graph_, top(), state);
  }

  Graph& graph_;
  InstructionReader reader_;
  std::vector<Node*> stack_;
  std::vector<size_t> marks_;  // the stack size at each MARK
  std::vector<Node*> memo_;
  std::array<Node*, 256> small_integers_ = {};
};

}  // namespace

void Graph::add_value_count(int64_t increment) {
  value_count += increment;
  if (value_count <= kMaxPickleValueCount) return;
  throw_file_error(source, "exceeds the limit of {} values. Store numbers in NumPy arrays.",
                   kMaxPickleValueCount);
}

void Graph::throw_corrupt(std::string_view problem) const {
  throw_file_error(source, "cannot be read as a pickle: {}. Download or write it again.", problem);
}

void check_protocol(std::string_view prefix, const std::string& source) {
  const bool has_header = prefix.size() >= 2 && static_cast<uint8_t>(prefix[0]) == kProto;
  if (has_header && prefix[1] >= 2 && prefix[1] <= 5) return;
  throw_file_error(source,
                   "is not a pickle of protocol 2 to 5. If it is an archive, unpack it; otherwise "
                   "download it again, or save it with pickle.dump(data, file, 4).");
}

const Node* unpickle(Graph& graph) {
  check_protocol(graph.bytes, graph.source);
  if (std::ssize(graph.bytes) > kMaxPickleValueCount) {
    // Check the value limit first: counting values is much cheaper than constructing them.
    for (InstructionReader reader(graph);;) {
      const Instruction instruction = reader.read_instruction();
      if (!instruction.is_supported || instruction.opcode == kStop) break;
    }
  }
  return Unpickler(graph).execute_all();
}

}  // namespace osgar::io::pickle
