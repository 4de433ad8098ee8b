#pragma once

#include "cli/command.h"

// The servers and the sink are defined in serve.cc, and each other in the file of its name or
// beside the one that it goes with. main.cc lists them.

namespace ramjet::cli {

Command serve_command();
Command broker_command();
Command nameserver_command();
Command topic_command();
Command topic_create_command();
Command topic_list_command();
Command topic_show_command();
Command topic_update_command();
Command topic_delete_command();
Command group_command();
Command group_create_command();
Command group_update_command();
Command group_list_command();
Command group_show_command();
Command group_delete_command();
Command group_reset_command();
Command group_dead_letters_command();
Command group_resend_command();
Command message_command();
Command message_send_command();
Command message_consume_command();
Command message_tail_command();
Command message_find_command();
Command cluster_admin_command();
Command cluster_status_command();
Command cluster_promote_command();
Command cluster_config_command();
Command cluster_set_command();
Command user_command();
Command user_create_command();
Command user_list_command();
Command user_show_command();
Command user_update_command();
Command user_delete_command();
Command user_allow_command();
Command user_deny_command();
Command user_revoke_command();
Command user_export_command();
Command user_import_command();
Command config_command();
Command store_command();
Command store_verify_command();
Command store_inspect_command();
Command store_repair_command();
Command store_hand_back_command();
Command bench_command();
Command bench_load_command();
Command bench_scaling_command();
Command bench_sink_command();
/// `program` must outlive it.
Command completion_command(const Command& program);

}  // namespace ramjet::cli
