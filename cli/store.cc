#include "cli/commands.h"

namespace ramjet::cli {

Command store_command() {
  return {.name = "store",
          .summary = "Check, mend or hand back the store of a stopped broker",
          .subcommands = {store_verify_command(), store_inspect_command(), store_repair_command(),
                          store_hand_back_command()}};
}

}  // namespace ramjet::cli
