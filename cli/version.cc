#include "cli/version.h"

#include <version.h>

namespace ramjet::cli {

std::string_view version_number() { return RAMJET_VERSION; }

std::string_view version_commit() { return RAMJET_COMMIT; }

}  // namespace ramjet::cli
