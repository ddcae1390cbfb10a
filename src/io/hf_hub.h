#pragma once

#include "osgar/config/section.h"

namespace osgar::io {

/// Reads a model name: a path (made absolute), `hf:OWNER/NAME[@REVISION]/FILE` or `none`.
void read_model_name(ConfigSection& section, std::string_view key, std::string& name);

/// Returns the local file for the model `name`. A Hugging Face file is downloaded once, into
/// `models/` in osgar's cache. Throws UserError, naming `key`, if it is unavailable or the download
/// has the wrong SHA-256.
std::filesystem::path fetch_model(const std::string& name, std::string_view key);

}  // namespace osgar::io
