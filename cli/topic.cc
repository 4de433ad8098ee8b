#include "cli/commands.h"

namespace ramjet::cli {

Command topic_command() {
  return {.name = "topic",
          .summary = "Create, list, show, update and delete topics",
          .subcommands = {topic_create_command(), topic_list_command(), topic_show_command(),
                          topic_update_command(), topic_delete_command()}};
}

}  // namespace ramjet::cli
