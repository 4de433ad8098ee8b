#include "cli/commands.h"

namespace ramjet::cli {

Command store_verify_command() {
  return {.name = "verify", .run = []() -> Result<void> {
            return fail(std::errc::not_supported, "this command is not built yet");
          }};
}

}  // namespace ramjet::cli
