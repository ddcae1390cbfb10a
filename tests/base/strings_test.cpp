#include "base/strings.h"

#include <algorithm>

#include "support/files.h"

namespace osgar::testing {
namespace {

TEST(NormalizeName, IgnoresCaseAndSeparators) {
  const std::vector<std::string> names = {"l-pass", "shaking_hands"};
  EXPECT_EQ(find_name(names, "L_Pass"), 0);
  EXPECT_EQ(find_name(names, " Shaking hands"), 1);
  EXPECT_EQ(find_name(names, "lpass"), std::nullopt);
  EXPECT_EQ(normalize_name("\ufeffÜber\u00a0Σ\u00a0"), "über_σ");
  EXPECT_EQ(normalize_name("A\xc9"), "a\xc9");
}

TEST(NormalizeName, EquatesNamesThatLookIdentical) {
  const std::pair<std::string, std::string> cases[] = {
      {"Cafe\u0301", "caf\u00e9"},                   // NFD
      {"I\u0307leri", "ileri"},                      // NFD of U+0130
      {"\u1112\u1161\u11ab", "\ud55c"},              // NFD of a Hangul syllable
      {"dance  floor", "dance_floor"},               // two spaces
      {"dance \t\u00a0\u3000floor", "dance_floor"},  // other whitespace
      {"hand\u00adshake\u200e", "handshake"},        // a soft hyphen and a direction mark
      {"high\u2011five", "high_five"},               // a non-breaking hyphen
      {"men\u2019s", "men's"}};
  for (const auto& [name, expected_name] : cases) EXPECT_EQ(normalize_name(name), expected_name);
  EXPECT_NE(normalize_name("caf\u00e9"), normalize_name("cafe"));
  EXPECT_NE(normalize_name("a__b"), normalize_name("a_b"));
}

TEST(NormalizeAsciiName, KeepsStoredSpelling) {
  EXPECT_EQ(normalize_ascii_name("Cafe\u0301  \u00c9-1"), "cafe\u0301__\u00c9_1");
}

TEST(NaturalLess, SortsDigitsByValue) {
  std::vector<std::string> names = {"10/2", "9/10", "9/9", "a", "9"};
  std::ranges::sort(names, natural_less);
  EXPECT_THAT(names, ElementsAre("9", "9/9", "9/10", "10/2", "a"));
}

TEST(ParseNumber, RejectsPartialMatch) {
  EXPECT_EQ(parse_number<double>("+1e-3"), 1e-3);
  EXPECT_EQ(parse_number<int>("12x"), std::nullopt);
  EXPECT_EQ(parse_number<int>(""), std::nullopt);
}

TEST(QuoteText, EscapesControlCharactersAndReplacesInvalidUtf8) {
  EXPECT_EQ(quote_text("a\n\"é"), R"("a\n\"é")");
  EXPECT_EQ(sanitize_utf8("\xe2\x82 \xff\xff"), "\ufffd \ufffd\ufffd");
  EXPECT_EQ(quote_text("ab\xf0"), "\"ab\xef\xbf\xbd\"");
}

}  // namespace
}  // namespace osgar::testing
