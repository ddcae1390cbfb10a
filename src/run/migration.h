#pragma once

#include "osgar/config/node.h"

// A run stores every key of its version. Where a later version changes a default that determines
// the results, a stored run keeps the behavior that it was trained with.

namespace osgar::run {

/// If `settings` is the stored config of a run, adds each key that its version did not have, with
/// the value that reproduces that version. Any other config is returned unchanged.
ConfigNode migrate_stored_config(ConfigNode settings);

/// Removes the `data` keys that migrate_stored_config() added, so that other files than the run's
/// are read with the current defaults.
void remove_migrated_data_keys(ConfigNode& settings);

/// Returns `settings` with the value of `stored_settings` for each key that it leaves unset and
/// whose default has changed, so that the command that started a run also resumes it.
ConfigNode restore_changed_defaults(ConfigNode settings, const ConfigNode& stored_settings);

}  // namespace osgar::run
