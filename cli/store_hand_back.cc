#include "cli/commands.h"

namespace ramjet::cli {

Command store_hand_back_command() {
  return {.name = "hand-back", .run = []() -> Result<void> {
            return fail(std::errc::not_supported, "this command is not built yet");
          }};
}

}  // namespace ramjet::cli
