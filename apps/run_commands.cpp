#include <regex>

#include "base/file_io.h"
#include "base/log.h"
#include "commands.h"
#include "osgar/base/error.h"
#include "osgar/data/formats.h"
#include "pipelines/clip_input.h"
#include "report/split_report.h"
#include "run/config_files.h"
#include "run/data.h"
#include "run/reevaluation.h"
#include "run/training.h"
#include "torch_utils/allocator.h"

namespace osgar::apps {
namespace {

void print_registry(std::string_view title, const auto& entries, auto get_description) {
  fmt::print("{}\n", title);
  for (const auto& entry : entries) {
    fmt::print("  {:<22}{}\n", entry.name, std::invoke(get_description, entry));
  }
}

void print_catalog() {
  const auto get_description = [](const auto& entry) { return entry.description; };
  print_registry("Configs", run::get_builtin_configs(), &run::BuiltinConfig::get_summary);
  print_registry("\nSweeps", run::get_builtin_sweeps(), &run::BuiltinConfig::get_summary);
  print_registry("\nFormats (data.format)", data::get_formats(), get_description);
  print_registry("\nModels (model.name)", models::get_backbone_types(), get_description);
  print_registry("\nMethods (method.name)", openset::get_method_types(), get_description);
  print_registry("\nScores (score.name)", openset::get_score_types(), get_description);
}

/// Parses `SOURCE[,key=value]...`. Both SOURCE and a value may contain further commas.
run::UnknownDataSource parse_unknown_data(const std::string& argument) {
  const std::regex separator(R"([, ]+(?=[\w.-]+=))");
  std::vector<std::string> fields(
      std::sregex_token_iterator(argument.begin(), argument.end(), separator, -1), {});
  if (std::error_code ignored_error;
      fields.empty() || std::filesystem::exists(argument, ignored_error))
    fields = {argument};
  return {.name_or_path = fields[0],
          .clip_format = pipelines::detect_clip_format(fields[0]),
          .overrides = {fields.begin() + 1, fields.end()}};
}

}  // namespace

void add_train_command(CLI::App& app, std::filesystem::path& failure_path) {
  const auto request = std::make_shared<run::TrainRequest>();
  CLI::App& command = *app.add_subcommand(
      "train", "Train a model, calibrate its rejection threshold and evaluate it (resumable)");
  command.add_option("config", request->config_names, kConfigHelp)->required();
  command.add_option("settings", request->overrides, kOverridesHelp);
  command.add_option("-o,--out", request->output_directory, "Run directory to create or resume")
      ->required();
  command.add_option("--failure-file", failure_path,
                     "On an error, also write it to this JSON file");
  command.footer("Example: osgar train sbu-a data.path=data/sbu train.epochs=50 --out runs/short");
  command.callback([request] {
    torch_utils::install_cpu_allocator();
    fmt::print("{}", read_file(run::run_training(*request).directory.get_results_text_path()));
  });
}

void add_eval_command(CLI::App& app) {
  const auto request = std::make_shared<run::EvalRequest>();
  CLI::App& command = *app.add_subcommand(
      "eval", "Evaluate a run, or its checkpoint if unfinished, and compare OOD scores");
  command.add_option("run", request->run_directory, "Run directory; its files are not modified")
      ->required();
  command.add_option("settings", request->overrides,
                     "Overrides of data, split, score, device or threads, each key=value");
  command.add_option("-o,--out", request->output_directory,
                     "Output directory (default: a subdirectory of RUN/eval)");
  command
      .add_option("--scores", request->score_names,
                  "OOD scores to compare, comma-separated (default: all except slow scores)")
      ->delimiter(',')
      ->allow_extra_args(false);
  command
      .add_option_function<std::vector<std::string>>(
          "--unknown-data",
          [request](const std::vector<std::string>& arguments) {
            std::ranges::transform(arguments, std::back_inserter(request->unknown_data),
                                   parse_unknown_data);
          },
          "Also evaluate against the clips of another dataset: a config, a PYSKL pickle or a "
          "manifest, "
          "then any data keys, as in sbu-a,data.path=data/sbu. Repeatable")
      ->allow_extra_args(false);
  command.add_flag("--export", request->export_outputs,
                   "Also write features, logits, evidence, subgroups and scores as safetensors");
  command.footer("Example: osgar eval runs/demo score.name=knn --export");
  command.callback([request] {
    torch_utils::install_cpu_allocator();
    const auto [directory, results, comparison] = run::reevaluate_run(*request);
    log::info("Wrote {}", directory.string());
    fmt::print("{}\n{}{}", report::format_results_text(results),
               report::format_score_table_text(results, comparison.rows), comparison.skipped_notes);
  });
}

void add_split_command(CLI::App& app) {
  struct SplitOptions {
    std::string config_names;
    std::vector<std::string> overrides;
    bool as_json = false;
    std::filesystem::path output_directory;
  };
  const auto options = std::make_shared<SplitOptions>();
  CLI::App& command = *app.add_subcommand("split", "Show the open-set split by class and by video");
  command.add_option("config", options->config_names, kConfigHelp)->required();
  command.add_option("settings", options->overrides, kOverridesHelp);
  command.add_flag("--json", options->as_json, "Print JSON instead of tables");
  command.add_option("-o,--out", options->output_directory,
                     "Also write the clip IDs of each subset to this directory");
  command.footer("Example: osgar split volleyball-v1 data.path=data/volleyball");
  command.callback([options] {
    const auto& [config_names, overrides, as_json, output_directory] = *options;
    const run::Config config = run::read_config(config_names, overrides);
    const data::Dataset dataset = run::read_dataset(config);
    data::Split split;
    try {
      split = data::make_split(dataset, config.split);
    } catch (const UserError&) {  // the tables help to find the cause
      if (!as_json) fmt::print("{}\n", report::format_invalid_split_text(dataset, config.split));
      std::fflush(stdout);
      throw;
    }
    if (!output_directory.empty()) report::write_clip_lists(dataset, split, output_directory);
    fmt::print("{}", as_json ? report::format_split_json(dataset, split)
                             : report::format_split_text(dataset, split));
  });
}

void add_list_command(CLI::App& app) {
  app.add_subcommand("list", "List built-in configs, sweeps, formats, models, methods and scores")
      ->footer("Example: osgar list")
      ->callback(print_catalog);
}

}  // namespace osgar::apps
