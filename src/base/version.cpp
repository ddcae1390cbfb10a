#include "osgar/base/version.h"

namespace osgar {

std::string_view get_version() { return OSGAR_VERSION; }

}  // namespace osgar
