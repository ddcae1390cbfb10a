#pragma once

#include <fmt/format.h>

#include <CLI/CLI.hpp>

// Each add_*_command function registers a subcommand, whose callback prints a result or throws.
namespace osgar::apps {

/// `failure_path` receives the value of --failure-file.
void add_train_command(CLI::App& app, std::filesystem::path& failure_path);
void add_eval_command(CLI::App& app);
void add_split_command(CLI::App& app);
void add_sweep_command(CLI::App& app);
/// Adds the hidden commands that a sweep starts. `failure_path` receives that of the current run.
void add_worker_commands(CLI::App& app, std::filesystem::path& failure_path);
void add_compare_command(CLI::App& app);
void add_predict_command(CLI::App& app);
void add_extract_command(CLI::App& app);
void add_render_command(CLI::App& app);
void add_list_command(CLI::App& app);

constexpr const char* kConfigHelp = "YAML files or built-in config names, comma-separated";
constexpr const char* kOverridesHelp = "Config overrides, each key=value";

}  // namespace osgar::apps
