#include "commands.h"
#include "compare/output.h"

namespace osgar::apps {

void add_compare_command(CLI::App& app) {
  const auto request = std::make_shared<compare::CompareRequest>();
  const auto as_json = std::make_shared<bool>();
  CLI::App& command = *app.add_subcommand(
      "compare", "Compare finished runs: paired differences, intervals and p-values");
  command
      .add_option("runs", request->run_paths,
                  "Run directories, eval directories or score files, one per seed and class split")
      ->required();
  command.add_option("--against", request->baseline_paths, "Baseline runs, on the same clips")
      ->required();
  command.add_flag("--json", *as_json, "Print JSON instead of a table");
  command.footer("Example: osgar compare runs/new-seed* --against runs/old-seed*");
  command.callback([request, as_json] {
    const compare::RunComparison comparison = compare::compare_runs(*request);
    fmt::print("{}", *as_json ? compare::format_comparison_json(comparison)
                              : compare::format_comparison_text(comparison));
  });
}

}  // namespace osgar::apps
