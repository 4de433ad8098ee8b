#include "cli/commands.h"

namespace ramjet::cli {

Command user_command() {
  return {.name = "user",
          .summary = "Manage users and their rights",
          .subcommands = {user_create_command(), user_list_command(), user_show_command(),
                          user_update_command(), user_delete_command(), user_allow_command(),
                          user_deny_command(), user_revoke_command(), user_export_command(),
                          user_import_command()}};
}

}  // namespace ramjet::cli
