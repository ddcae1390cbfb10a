#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <system_error>

#include "base/signals.h"
#include "base/strings.h"
#include "commands.h"
#include "osgar/base/error.h"
#include "osgar/base/version.h"
#include "run/failure.h"

namespace osgar::apps {
namespace {

constexpr int kUserErrorExitCode = 2;

/// Returns the message of `error`, followed by the command-line hint for its code.
std::string append_hint(const UserError& error) {
  using enum ErrorCode;
  static const std::map<ErrorCode, std::string_view> kHints = {
      {kOutputPath, "Choose another --out."},
      {kTrainingDiverged, "Train with a new --out."},
      {kNotARun, "Pass the --out of an `osgar train`."},
      {kIncompleteRun, "Run its `osgar train` command again to finish it."},
      {kUnknownDataPath, "Append it, as in --unknown-data sbu-a,data.path=data/sbu."},
      {kUnknownScore, "Correct --scores."},
      {kCorruptScoreState, "Or fit another score with `osgar eval RUN score.name=...`."},
      {kNonFiniteScore, "`osgar split` shows the coordinates."},
      {kUnknownVideo, "`osgar split` without this key lists the videos."},
      {kPosesNotExtracted, "Run `osgar extract MANIFEST --out DIRECTORY` and use its manifest."},
      {kDatasetNotExtracted,
       "To estimate keypoints from its frames, run `osgar extract DATASET --out DIRECTORY` and "
       "set data.path=DIRECTORY."},
      {kFrameSize, "Pass the frame size, as in --frame-size 1920x1080."},
      {kVideoRequired, "Pass the video as the input, or add it with --frames."},
      {kVideoInputOptions, "Omit --frame-size and --frames."},
      {kFrameIndex, "Correct --frame."},
      {kFrameRequiresImage, "With --frame, pass an --out that ends in .png."},
      {kMissingRenderInput, "Pass an input, or --clip."},
      {kUnknownClip, "Correct --clip."},
      {kClipOptions, "With --clip, omit --window, --stride, --frames, --frame-size and score."},
      {kClipListOptions, "Omit --window, --stride and --frames."},
      {kMissingClipId, "Select one with --clip."},
      {kMissingSweepRuns, "Pass the sweep's --runs."},
      {kSweepBaseKey, "Set it with --base."},
      {kSlurmUnavailable, "--slurm requires sbatch."},
      {kSlurmSubmission, "Check the --sbatch options."},
      {kSlurmTableSubmission, "When the runs end, use --table-only."}};
  const auto hint_iterator = kHints.find(error.get_code());
  return hint_iterator == kHints.end() ? error.what()
                                       : fmt::format("{} {}", error.what(), hint_iterator->second);
}

/// Opens /dev/null on each closed standard descriptor. Otherwise an output file would get that
/// descriptor, and log messages would be written into it.
void reserve_standard_descriptors() {
  for (const int descriptor : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (::fcntl(descriptor, F_GETFD) < 0) ::open("/dev/null", O_RDONLY);
  }
}

[[noreturn]] void throw_stdout_error(int error_number) {
  if (error_number == EPIPE) throw InterruptedError(SIGPIPE);  // a reader such as `head` has exited
  throw_user_error("standard output cannot be written.");
}

/// Adds the location of the config reference to the help of each command that takes overrides.
void add_config_reference(CLI::App& app) {
  for (CLI::App* command : app.get_subcommands({})) {
    if (command->get_option_no_throw("settings") == nullptr) continue;
    command->footer(command->get_footer() +
                    "\n\nThe config keys are listed in docs/config.md (installed in share/osgar).");
  }
}

void check_command_name(const CLI::App& app, const std::string& name) {
  std::vector<std::string> command_names;
  for (const CLI::App* command : app.get_subcommands({})) {
    if (command->check_name(name)) return;
    if (!command->get_group().empty()) command_names.push_back(command->get_name());
  }
  throw_user_error("unknown command {}. {}", quote_text(name), format_choices(name, command_names));
}

int run_command(int argc, char** argv, std::filesystem::path& failure_path) {
  CLI::App app("Open-set group activity recognition from skeleton keypoints", "osgar");
  app.set_version_flag("--version", std::string(get_version()));
  app.require_subcommand(1);
  app.footer("Start with: osgar train demo,recommended --out runs/demo");
  add_train_command(app, failure_path);
  for (const auto add_command :
       {add_eval_command, add_split_command, add_sweep_command, add_compare_command,
        add_predict_command, add_extract_command, add_render_command, add_list_command}) {
    add_command(app);
  }
  add_worker_commands(app, failure_path);
  add_config_reference(app);
  if (argc > 1 && argv[1][0] != '-') check_command_name(app, argv[1]);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kUserErrorExitCode;
  } catch (const std::system_error& error) {
    if (std::ferror(stdout) != 0) throw_stdout_error(error.code().value());
    throw;
  }
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) throw_stdout_error(errno);
  return 0;
}

/// Prints `failure`, writes it to `path` unless that is empty, and returns the exit code.
int report_failure(const run::Failure& failure, const std::filesystem::path& path) {
  std::fprintf(stderr, "%serror: %s\n", failure.is_internal ? "internal " : "",
               failure.message.c_str());
  try {
    if (!path.empty()) run::write_failure(path, failure);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "warning: %s\n", error.what());
  }
  return failure.is_internal ? 1 : kUserErrorExitCode;
}

}  // namespace
}  // namespace osgar::apps

int main(int argc, char** argv) {
  std::filesystem::path failure_path;
  try {
    osgar::apps::reserve_standard_descriptors();
    osgar::install_signal_handlers();
    return osgar::apps::run_command(argc, argv, failure_path);
  } catch (const osgar::InterruptedError& interruption) {
    return 128 + interruption.get_signal();
  } catch (const osgar::UserError& error) {
    return osgar::apps::report_failure({osgar::apps::append_hint(error)}, failure_path);
  } catch (const std::exception& error) {
    return osgar::apps::report_failure(osgar::run::describe_failure(error), failure_path);
  }
}
