#include "cli/commands.h"

namespace ramjet::cli {

Command message_command() {
  return {.name = "message",
          .summary = "Send, read and find messages",
          .subcommands = {message_send_command(), message_consume_command(), message_tail_command(),
                          message_find_command()}};
}

}  // namespace ramjet::cli
