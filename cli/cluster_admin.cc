#include "cli/commands.h"

namespace ramjet::cli {

Command cluster_admin_command() {
  return {.name = "cluster",
          .summary = "See how masters and replicas stand, and change a master or a setting",
          .subcommands = {cluster_status_command(), cluster_promote_command(),
                          cluster_config_command(), cluster_set_command()}};
}

}  // namespace ramjet::cli
