#include <fmt/format.h>

#include <set>

#include "base/strings.h"
#include "config/overrides.h"
#include "run/config_files.h"
#include "support/files.h"
#include "sweep/cells.h"
#include "sweep/local.h"

namespace osgar::testing {
namespace {

using namespace sweep;

SweepSpec parse_spec(std::string_view text, const std::string& base_config = "") {
  return load_sweep_spec(TempDir().create_file("sweep.yaml", text), {base_config});
}

std::vector<SweepCell> make_cells(const SweepSpec& spec,
                                  const std::vector<std::string>& overrides = {}) {
  return configure_cells(spec, parse_overrides(overrides));
}

std::string get_cell_value(const SweepCell& cell, const std::string& key) {
  return cell.config.resolved_settings.flatten().at(key);
}

std::map<std::string, std::string> get_standalone_identity(const SweepCell& cell) {
  return run::read_config(cell.standalone_settings).get_identity();
}

class BuiltinSweep : public ::testing::TestWithParam<run::BuiltinConfig> {};

TEST_P(BuiltinSweep, HasDistinctRowsAndEndsWithFullModel) {
  const std::map<std::string_view, size_t> expected_row_counts = {
      {"table3", 21}, {"table4", 3}, {"table5", 4}, {"table6", 3}, {"table7", 3}};
  const SweepSpec spec = load_sweep_spec(std::string(GetParam().name));
  const std::vector<SweepCell> cells = make_cells(spec);
  std::set<std::map<std::string, std::string>> identities;
  for (const SweepCell& cell : cells) identities.insert(cell.config.get_identity());
  EXPECT_EQ(identities.size(), cells.size());
  if (!expected_row_counts.contains(GetParam().name)) return;
  EXPECT_EQ(cells.size(), expected_row_counts.at(GetParam().name));
  EXPECT_EQ(spec.rows.back().name, spec.compare_to);
  EXPECT_EQ(get_standalone_identity(cells.back()),
            run::read_config("volleyball-v1", {}).get_identity());
}

INSTANTIATE_TEST_SUITE_P(All, BuiltinSweep,
                         ::testing::ValuesIn(run::get_builtin_sweeps().begin(),
                                             run::get_builtin_sweeps().end()),
                         [](const auto& param_info) {
                           return normalize_name(param_info.param.name);
                         });

TEST(Sweep, ExpandsCartesianProductOfRowsAndGrid) {
  const SweepSpec spec = parse_spec(R"(
base: {extends: demo, train.epochs: 7}
rows: [{name: default}, {name: published, extends: paper, model.heads: 4}]
grid: {model.width: [16, 32]})");
  const std::vector<SweepCell> cells = make_cells(spec);
  ASSERT_EQ(cells.size(), 4);
  EXPECT_EQ(spec.rows[1].name, "default, model.width=32");
  EXPECT_EQ(get_cell_value(cells[1], "train.epochs"), "7");
  EXPECT_EQ(get_cell_value(cells[2], "train.epochs"), "100");  // the row's recipe sets it
  EXPECT_EQ(get_cell_value(cells[2], "model.width"), "16");
  EXPECT_EQ(get_cell_value(cells[2], "data.format"), "simulated");
}

TEST(Sweep, GridRowsHaveReadableTitles) {
  const SweepSpec spec = parse_spec(R"(
rows: [{name: OSGAR}]
grid: {train.learning_rate: [1e-3], score.name: [max_softmax], method.scales: [[subgroup, group]]})");
  EXPECT_EQ(spec.rows[0].title,
            "OSGAR, learning rate 1e-3, score: max softmax, scales: subgroup + group");
}

TEST(Sweep, EachBaseGetsItsOwnPath) {
  const SweepSpec spec =
      parse_spec("bases: [sbu-a, {name: CAD, extends: cad-v1}]\ngrid: {model.width: [16, 32]}");
  const std::vector<SweepCell> cells = make_cells(spec, {"data.path=[/a,/b]"});
  ASSERT_EQ(cells.size(), 4);
  EXPECT_EQ(cells[1].config.get_text("data.path"), "/a");
  EXPECT_EQ(cells[2].config.get_text("data.path"), "/b");
  EXPECT_EQ(get_cell_value(cells[2], "data.format"), "cad");
  EXPECT_THAT(capture_user_error([&] { make_cells(spec, {"data.path=[/a]"}); }),
              HasSubstr("List one per base"));
}

TEST(Sweep, SkipsCalibrationUnlessUsedOrRequested) {
  const auto get_network_count = [](std::string_view text,
                                    const std::vector<std::string>& overrides = {}) {
    return get_cell_value(make_cells(parse_spec(text), overrides)[0], "train.calibration_networks");
  };
  EXPECT_EQ(get_network_count("base: demo"), "0");
  EXPECT_NE(get_network_count("base: demo\nmetrics: [auroc, open_macro_f1]"), "0");
  EXPECT_EQ(get_network_count("base: {extends: demo, train.calibration_networks: 2}"), "2");
  EXPECT_EQ(get_network_count("base: demo", {"train.calibration_networks=3"}), "3");
}

TEST(Sweep, GridKeysOverrideGridRecipe) {
  const auto spec = parse_spec("base: demo\ngrid: {train.epochs: [3], extends: [paper]}");
  EXPECT_EQ(spec.rows[0].name, "train.epochs=3, paper");
  EXPECT_EQ(get_cell_value(make_cells(spec)[0], "train.epochs"), "3");
}

TEST(Sweep, BaseArgumentReplacesEntireBase) {
  const auto cells = make_cells(parse_spec("base: {extends: demo, data.clips: 9}", "sbu-a"));
  EXPECT_EQ(get_standalone_identity(cells[0]), run::read_config("sbu-a", {}).get_identity());
}

TEST(Sweep, OverridesApplyOnlyToRowsWithTheKey) {
  const auto cells = make_cells(parse_spec(R"(
base: demo
rows: [{name: a, method.fusion: max}, {name: b, method.fusion: sum}, {name: c, method.name: softmax}])"),
                                {"method.fusion=sum"});
  EXPECT_EQ(get_cell_value(cells[0], "method.fusion"), "sum");
  EXPECT_THAT(cells[0].replaced_keys, ElementsAre("method.fusion"));
  EXPECT_THAT(cells[1].replaced_keys, ElementsAre());
  EXPECT_THAT(cells[1].ignored_keys, ElementsAre());
  EXPECT_THAT(cells[2].ignored_keys, ElementsAre("method.fusion"));
}

TEST(Sweep, RowExtendsConfigOfItsDataFormat) {
  const SweepSpec spec = parse_spec(R"(
base: demo
rows: [{name: a, extends: din, extends_by_format: {social-cad: arg}, method.name: rpl}]
grid: {model.width: [16]})");
  EXPECT_EQ(get_cell_value(make_cells(spec)[0], "model.name"), "din");
  const SweepCell cell = make_cells(spec, {"data.format=Social_CAD"})[0];
  EXPECT_EQ(get_cell_value(cell, "model.name"), "arg");
  EXPECT_EQ(get_cell_value(cell, "method.name"), "rpl");
  EXPECT_EQ(get_cell_value(cell, "model.width"), "16");
  EXPECT_THAT(cell.replaced_keys, ElementsAre());
}

TEST(Sweep, Table3UsesComposerSettingsOfEachDataset) {
  const std::pair<std::string, std::string> recipes_by_base[] = {
      {"volleyball-v1", "composer"}, {"cad-v1", "composer-cad"}, {"cad-boxes-v1", "composer-cad"}};
  for (const auto& [base_name, recipe_name] : recipes_by_base) {
    std::vector<SweepCell> cells = make_cells(load_sweep_spec("table3", {base_name}));
    std::erase_if(
        cells, [](const auto& cell) { return get_cell_value(cell, "model.name") != "composer"; });
    EXPECT_EQ(cells.size(), 4);
    for (const SweepCell& cell : cells) {
      const std::vector overrides = {"method.name=" + get_cell_value(cell, "method.name")};
      EXPECT_EQ(
          get_standalone_identity(cell),
          run::read_config(fmt::format("{},{}", base_name, recipe_name), overrides).get_identity());
    }
  }
}

TEST(Sweep, ReportsInvalidSpecs) {
  const std::string ten_values = "[0, 1, 2, 3, 4, 5, 6, 7, 8, 9]";
  const std::pair<std::string, std::string> cases[] = {
      {"row: []", "Did you mean \"rows\""},
      {"rows: {a: {model.width: 8}}", "must be a list"},
      {"bases: demo", "must be a list"},
      {"base: demo\nbases: [sbu-a]", "excludes `base`"},
      {"rows: [{model.width: 8}]", "has no name"},
      {"rows: [{name: a}, {name: a}]", "two rows named"},
      {"rows: [{name: a, paper: {cad: [1]}}]", "unknown key \"paper.cad\""},
      {"rows: [{name: a, extends: papr}]", "Did you mean \"paper\""},
      {"rows: [{name: a, extends_by_format: {cda: din}}]", "unknown key \"extends_by_format.cda\""},
      {"grid: {model.width: 8}", "list of values"},
      {"grid: {seed: [1, 2]}", "sweep.yaml:1: seed cannot differ"},
      {"metrics: [aurok]", "Did you mean \"auroc\""},
      {fmt::format("grid: {{a: {0}, b: {0}, c: {0}, d: {0}}}", ten_values), "than 1000 rows"}};
  for (const auto& test_case : cases) {
    EXPECT_THAT(capture_user_error([&] { parse_spec(test_case.first); }),
                HasSubstr(test_case.second));
  }
}

TEST(Sweep, AllocatesWorkersFromMachineResources) {
  using Pair = std::pair<int64_t, int64_t>;
  const auto compute_allocation = [](const MachineResources& resources, size_t run_count,
                                     const run::RuntimeConfig& runtime = {},
                                     bool is_small = false) {
    const JobGroup group(3, {.runtime = runtime, .is_small = is_small});
    const WorkerAllocation allocation = allocate_workers(resources, std::vector(run_count, group));
    return Pair(allocation.job_count, allocation.thread_count);
  };
  const MachineResources cpu_host{.core_count = 16, .memory_bytes = int64_t{64} << 30};
  const MachineResources gpu_host{
      .core_count = 16, .gpu_count = 4, .memory_bytes = int64_t{64} << 30};
  EXPECT_EQ(compute_allocation(cpu_host, 63), Pair(16, 1));
  EXPECT_EQ(compute_allocation(cpu_host, 3), Pair(3, 5));
  EXPECT_EQ(compute_allocation(cpu_host, 63, {.thread_count = 8}).first, 2);
  EXPECT_EQ(compute_allocation({.core_count = 16, .memory_bytes = int64_t{8} << 30}, 63),
            Pair(4, 4));
  EXPECT_EQ(compute_allocation(gpu_host, 63), Pair(4, 4));
  EXPECT_EQ(compute_allocation(gpu_host, 63, {.device_name = "cpu"}), Pair(16, 1));
  EXPECT_EQ(compute_allocation(gpu_host, 63, {.device_name = "cuda:1"}).first, 1);
  EXPECT_EQ(compute_allocation(gpu_host, 63, {}, true), Pair(16, 1));
  EXPECT_EQ(compute_allocation(gpu_host, 63, {.device_name = "cuda:1"}, true), Pair(4, 4));
  EXPECT_EQ(compute_allocation(gpu_host, 63, {.thread_count = 8}, true).first, 4);
  EXPECT_EQ(select_worker_device(gpu_host, {}, 6), "cuda:2");
  EXPECT_EQ(select_worker_device(gpu_host, {.device_name = "cuda:1"}, 6), "cuda:1");
}

}  // namespace
}  // namespace osgar::testing
