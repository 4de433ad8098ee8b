#include "cli/commands.h"

namespace ramjet::cli {

Command message_command() {
  return {.name = "message",
          .summary = "Send and consume messages",
          .subcommands = {message_send_command(), message_consume_command()}};
}

}  // namespace ramjet::cli
