#include "cli/commands.h"

namespace ramjet::cli {

Command store_repair_command() {
  return {.name = "repair", .run = []() -> Result<void> {
            return fail(std::errc::not_supported, "this command is not built yet");
          }};
}

}  // namespace ramjet::cli
