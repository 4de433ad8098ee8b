#pragma once

#include "cli/command.h"

// The three servers are defined in serve.cc, and each other in the file of its name. main.cc lists
// them.

namespace ramjet::cli {

Command serve_command();
Command broker_command();
Command nameserver_command();
Command topic_command();
Command message_command();
Command message_send_command();
Command message_consume_command();
Command cluster_admin_command();
Command cluster_status_command();
Command cluster_promote_command();
Command config_command();
Command store_command();
Command store_verify_command();
Command store_inspect_command();
Command store_repair_command();
Command store_hand_back_command();
Command bench_command();

}  // namespace ramjet::cli
