#include "cli/commands.h"

namespace ramjet::cli {

Command group_command() {
  return {.name = "group",
          .summary = "Manage consumer groups, and see why one is behind",
          .subcommands = {group_create_command(), group_list_command(), group_show_command(),
                          group_update_command(), group_delete_command(), group_reset_command(),
                          group_dead_letters_command(), group_resend_command()}};
}

}  // namespace ramjet::cli
