#include "cli/commands.h"

namespace ramjet::cli {

Command cluster_admin_command() {
  return {.name = "cluster",
          .summary = "See how masters and replicas stand, and change a master",
          .subcommands = {cluster_status_command(), cluster_promote_command()}};
}

}  // namespace ramjet::cli
