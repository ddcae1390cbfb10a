#include "run/config.h"

#include "config/yaml.h"
#include "run/config_files.h"
#include "support/files.h"

namespace osgar::testing {
namespace {

std::string get_resolved_value(const std::string& config_names, const std::string& key) {
  return run::read_config(config_names, {}).resolved_settings.flatten().at(key);
}

TEST(Config, BuiltinConfigsAreValidAndRoundTrip) {
  for (const run::BuiltinConfig& builtin_config : run::get_builtin_configs()) {
    const run::Config config = run::read_config("demo," + std::string(builtin_config.name), {});
    const ConfigNode stored_settings =
        parse_yaml(config.resolved_settings.to_yaml(), "config.yaml");
    EXPECT_EQ(run::read_config(stored_settings).get_identity(), config.get_identity())
        << builtin_config.name;
  }
}

TEST(Config, IdentityHasIgnoredClassesAsSetAndOmitsEmptyList) {
  const auto get_identity = [](const std::string& setting) {
    return run::read_config("demo", std::vector{setting}).get_identity();
  };
  EXPECT_FALSE(get_identity("split.ignore=[]").contains("split.ignore"));
  EXPECT_EQ(get_identity("split.ignore=r_pass,L-Pass").at("split.ignore"), "[l_pass, r_pass]");
}

TEST(Config, LaterRecipeReplacesAllRecipeSections) {
  EXPECT_EQ(get_resolved_value("demo", "augment.flip"), "0.5");
  EXPECT_EQ(get_resolved_value("demo,paper", "augment.flip"), "0");
  EXPECT_EQ(get_resolved_value("demo,paper", "data.format"), "simulated");
}

TEST(Config, DatasetConfigDoesNotReplaceChosenRecipe) {
  const auto get_identity = [](const std::string& names) {
    return run::read_config(names, {}).get_identity();
  };
  EXPECT_EQ(get_identity("recommended,sbu-a"), get_identity("sbu-a,recommended"));
  EXPECT_EQ(get_identity("recommended,demo"), get_identity("demo,recommended"));
  TempDir directory;
  const std::string path = directory.create_file("a.yaml", "extends: [din, sbu-a]");
  EXPECT_EQ(get_identity(path), get_identity("sbu-a,din"));
  directory.create_file("a.yaml", "extends: sbu-a\ntrain.epochs: 7");
  EXPECT_EQ(get_resolved_value("recommended," + path, "model.name"), "tracks");
  EXPECT_EQ(get_resolved_value("recommended," + path, "train.epochs"), "7");
  directory.create_file("a.yaml", "train.epochs: 7");
  EXPECT_EQ(get_identity(path + ",sbu-a"), get_identity("sbu-a," + path));
}

TEST(Config, RecipeThatExtendsAnotherIsChosenInEitherOrder) {
  for (const char* names :
       {"composer-cad,cad-v1", "cad-v1,composer-cad", "recommended,cad-v1,composer-cad"}) {
    EXPECT_EQ(get_resolved_value(names, "model.name"), "composer") << names;
    EXPECT_EQ(get_resolved_value(names, "model.width"), "128") << names;
  }
}

TEST(Config, DefaultsToRecommendedRecipe) {
  TempDir directory;
  const auto path = directory.create_file("a.yaml", "data.format: simulated\ntrain.epochs: 7\n");
  EXPECT_EQ(run::read_config(path, {}).get_identity(),
            run::read_config(path.string() + ",recommended", {{"train.epochs=7"}}).get_identity());
  EXPECT_EQ(get_resolved_value(path, "recipe"), "recommended");
  EXPECT_EQ(get_resolved_value("paper," + path.string(), "train.folds"), "1");
  directory.create_file("a.yaml", "{recipe: Recommended, data.format: simulated}");
  EXPECT_EQ(get_resolved_value(path, "model.name"), "tracks");
  directory.create_file("a.yaml", "{recipe: custom, data.format: simulated}");
  EXPECT_EQ(get_resolved_value(path, "model.name"), "osgar");
}

TEST(Config, ResolvesPathsRelativeToDeclaringFile) {
  TempDir directory;
  directory.create_file("data/base.yaml", "extends: sbu-a\ndata: {path: sbu}\n");
  const auto path = directory.create_file("main.yaml", "extends: [data/base.yaml]\nseed: 4\n");
  EXPECT_THAT(get_resolved_value(path, "data.path"),
              HasSubstr((directory.get_path() / "data/sbu").string()));
}

TEST(Config, RejectsExtendsCycle) {
  TempDir directory;
  const auto path = directory.create_file("a.yaml", "extends: a.yaml");
  EXPECT_THAT(capture_user_error([&] { run::load_config(path); }), HasSubstr("extends itself"));
}

}  // namespace
}  // namespace osgar::testing
