// Defines the libFuzzer entry point for the parser in OSGAR_PARSER. scripts/fuzz.sh runs it.

#include <algorithm>
#include <cstdlib>

#include "support/parsers.h"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const char* bytes, size_t size) {
  using osgar::testing::Parser;
  static const auto parsers = osgar::testing::get_parsers();
  static const auto parser = std::ranges::find(parsers, std::getenv("OSGAR_PARSER"), &Parser::name);
  if (parser == parsers.end()) std::exit(2);
  parser->accepts_input({bytes, size});
  return 0;
}
