#include "osgar/config/node.h"

#include <fmt/format.h>

#include "config/overrides.h"
#include "config/yaml.h"
#include "support/files.h"

namespace osgar::testing {
namespace {

ConfigNode parse_test_yaml(const std::string& text) { return parse_yaml(text, "a.yaml"); }

TEST(ConfigNode, MergesByKeyUnlessNameChanges) {
  ConfigNode base =
      parse_test_yaml("model: {name: a, width: 1}\ntrain: {epochs: 1, steps: [1, 2]}");
  base.merge(parse_test_yaml("model: {name: A, depth: 2}\ntrain.steps: [3]"));
  base.merge(parse_test_yaml("train:"));
  EXPECT_EQ(base.flatten(),
            parse_test_yaml("model: {name: A, width: 1, depth: 2}\ntrain: {epochs: 1, steps: [3]}")
                .flatten());
  base.merge(parse_test_yaml("model.name: b"));
  EXPECT_EQ(base.find("model")->flatten(), parse_test_yaml("name: b").flatten());
}

TEST(ParseYaml, AcceptsBomAndCrlf) {
  EXPECT_EQ(parse_test_yaml("\xef\xbb\xbfSeed: 1\r\n\r\ntrain:\r\n  epochs: 2\r\n").flatten(),
            parse_test_yaml("seed: 1\ntrain.epochs: 2").flatten());
}

TEST(ParseOverrides, ParsesOnlyBracketedValuesAsYaml) {
  const std::vector<std::string> arguments = {"a.b=1", "a.c=[x, y]", "d=my data: #1", "a.b=2",
                                              "e=null"};
  EXPECT_EQ(parse_overrides(arguments).flatten(),
            parse_test_yaml("a: {b: 2, c: [x, y]}\nd: 'my data: #1'\ne: ~").flatten());
  EXPECT_THAT(capture_user_error([] { parse_overrides(std::vector<std::string>{"epochs"}); }),
              HasSubstr("key=value"));
}

TEST(ParseOverrides, KeepsTextThatContinuesAfterBrackets) {
  const auto parse_value = [](const std::string& text) {
    return parse_overrides(std::vector{"a=" + text}).at("a");
  };
  for (const std::string text : {"[^/]+", "[a-z]+[0-9]", "[[:alpha:]]{2}", "[2024] clips.csv"}) {
    EXPECT_EQ(parse_value(text).text, text);
  }
  for (const std::string text : {"[a, b] ", "[[a, b], [c]]", "[{a: [b]}, c]", "['a]b', c]"}) {
    EXPECT_EQ(parse_value(text).children.size(), 2) << text;
  }
  EXPECT_THAT(capture_user_error([&] { parse_value("[a, b"); }), HasSubstr("not valid YAML"));
}

TEST(ParseOverrides, AppliesNodeLimitToTotal) {
  std::string argument = "a=[&a0 [1, 1, 1, 1]";  // expands to about 30,000 nodes
  for (int i = 1; i < 7; ++i) {
    argument += fmt::format(", &a{0} [*a{1}, *a{1}, *a{1}, *a{1}]", i, i - 1);
  }
  argument += "]";
  EXPECT_NO_THROW(parse_overrides(std::vector(1, argument)));
  EXPECT_THAT(capture_user_error([&] { parse_overrides(std::vector(4, argument)); }),
              HasSubstr("more than 100000 values"));
}

TEST(ParseYaml, RejectsDuplicateKeysAndMalformedInput) {
  EXPECT_THAT(capture_user_error([] { parse_test_yaml("a: 1\nb: 2\nA: 3"); }),
              HasSubstr("a.yaml:3: \"a\" is already set at a.yaml:1"));
  EXPECT_THAT(capture_user_error([] { parse_test_yaml("a: [1,\nb"); }),
              HasSubstr("not valid YAML"));
  EXPECT_THAT(capture_user_error([] { parse_test_yaml("a: 1\n---\na: 2"); }),
              HasSubstr("2 YAML documents"));
  EXPECT_THAT(capture_user_error([] { parse_test_yaml("plain scalar"); }),
              HasSubstr("root is not a YAML map"));
}

TEST(ParseYaml, ReportsDepthLimit) {
  for (const size_t depth : {40, 5'000, 500'000}) {
    const std::string text = "a: " + std::string(depth, '[') + std::string(depth, ']');
    EXPECT_THAT(capture_user_error([&] { parse_test_yaml(text); }), HasSubstr("32 levels"));
  }
}

TEST(ParseYaml, RejectsExponentialAliasExpansion) {
  std::string text = "a0: &a0 [1, 1, 1, 1]\n";
  for (int i = 1; i < 20; ++i) {
    text += fmt::format("a{0}: &a{0} [*a{1}, *a{1}, *a{1}, *a{1}]\n", i, i - 1);
  }
  EXPECT_THAT(capture_user_error([&] { parse_test_yaml(text); }), HasSubstr("aliases"));
}

TEST(ParseYaml, LimitsBytesOfExpandedAliases) {
  for (const char* item : {"*a", "{*a : 1}"}) {
    std::string text = fmt::format("a: &a {}\nb: [", std::string(500'000, 'x'));
    for (int i = 0; i < 20'000; ++i) text += fmt::format("{}, ", item);
    EXPECT_THAT(capture_user_error([&] { parse_test_yaml(text + "]"); }), HasSubstr("4 MiB"));
  }
}

TEST(ParseYaml, AppliesMergeKeys) {
  const std::string anchors =
      "a: &a {name: a, model: {width: 8, depth: 1}}\n"
      "b: &b {name: b, train.epochs: 3}\n"
      "c: &c {<<: *b, seed: 1}\n";
  const std::pair<std::string, std::string> cases[] = {
      {"{<<: *a, name: x}", "{name: x, model.width: 8, model.depth: 1}"},
      {"{Name: x, <<: *b}", "{name: x, train.epochs: 3}"},
      {"{<<: [*b, *a]}", "{name: b, train.epochs: 3, model.width: 8, model.depth: 1}"},
      {"{<<: *c, seed: 2}", "{name: b, train.epochs: 3, seed: 2}"},
      {"{<<: *a, model: {width: 4}}", "{name: a, model.width: 4}"},
      {"{<<: *a, model.width: 4}", "{name: a, model.width: 4, model.depth: 1}"},
      {"{<<: *b, train: {epochs: 5}}", "{name: b, train.epochs: 5}"}};
  for (const auto& [text, expected_text] : cases) {
    EXPECT_EQ(parse_test_yaml(fmt::format("{}row: {}", anchors, text)).at("row").flatten(),
              parse_test_yaml(expected_text).flatten());
  }
}

TEST(ParseYaml, RejectsInvalidMergeKeys) {
  for (const char* text : {"<<: defaults", "<<: [{a: 1}, 2]", "<<:"}) {
    EXPECT_THAT(capture_user_error([&] { parse_test_yaml(text); }), HasSubstr("must be a map"));
  }
  EXPECT_THAT(capture_user_error([] { parse_test_yaml("a: &a {<<: *a}"); }), HasSubstr("aliases"));
  std::string text = "a0: &a0 {}\n";
  for (int i = 1; i < 20; ++i) {
    text += fmt::format("a{0}: &a{0} {{<<: [*a{1}, *a{1}, *a{1}, *a{1}]}}\n", i, i - 1);
  }
  EXPECT_THAT(capture_user_error([&] { parse_test_yaml(text); }), HasSubstr("aliases"));
}

}  // namespace
}  // namespace osgar::testing
