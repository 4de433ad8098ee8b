#include "cli/commands.h"

namespace ramjet::cli {

Command store_inspect_command() {
  return {.name = "inspect", .run = []() -> Result<void> {
            return fail(std::errc::not_supported, "this command is not built yet");
          }};
}

}  // namespace ramjet::cli
