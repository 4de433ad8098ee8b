#include "config/keys.h"

#include <unistd.h>

#include <array>
#include <climits>

namespace ramjet::config {
namespace {

constexpr Duration year = 366 * 24h;
constexpr std::chrono::hours for_ever = 100 * 365 * 24h;

std::string host_name() {
  std::array<char, HOST_NAME_MAX + 1> name{};
  gethostname(name.data(), name.size());
  return name.data();
}

/// Its option must be Live, or read only on core 0.
Key live(Key key) {
  key.is_live = true;
  return key;
}

}  // namespace

std::vector<Key> keys_of(Settings& settings) {
  using enum Property::Form;
  using Range = Property::Range;
  auto& [runtime, nameserver, broker, access, tls, http, log_format] = settings;
  store::Options& store = broker.store;
  store::RetentionOptions& retention = store.retention;
  broker::ReplicationOptions& replication = broker.replication;
  broker::EtcdOptions& etcd = replication.etcd;
  protocol::Credentials& credentials = broker.security.credentials;

  // One row a key: its name, its value, its help, and RocketMQ's names for it.
  // clang-format off
  return {
    {"runtime.cores", integer(runtime.cores, 0, RuntimeOptions::max_cores),
     "Threads, each pinned to a CPU. 0: as many as the CPU affinity and the container's limit "
     "allow. A lone name server uses one."},
    {"runtime.engine", choice(runtime.engine, {"auto", "io_uring", "epoll"}),
     "`auto` uses io_uring, or epoll with a warning where io_uring cannot be set up. With "
     "`io_uring` that stops start-up."},
    {"runtime.spin", boolean(runtime.spin),
     "Whether a lightly loaded core looks for more work for 50 microseconds before it sleeps, "
     "and any core for up to 500 while a send waits for a fast sync. That saves latency, and costs "
     "CPU time."},

    {"nameserver.listen", listen_address(nameserver.listen, 0, 65535),
     "Where the name server listens. Port 0 takes any free one.",
     {{"bindAddress", listen_host, "0.0.0.0"}, {"listenPort", listen_port}}},
    {"nameserver.kv_file", path(nameserver.kv_file),
     "Where key-value settings are kept. Unless it is set, it moves with `store.dir`.",
     {{"kvConfigPath", same, "~/namesrv/kvConfig.json"}}},
    {"nameserver.broker_timeout", duration(nameserver.broker_timeout, 10ms, 24h),
     "How long a silent broker stays in the routes, unless it names its own timeout."},
    live({"nameserver.order_topics", boolean(nameserver.order_topics),
     "Whether a route carries its topic's ORDER_TOPIC_CONFIG setting, a fixed list of queues.",
     {{"orderMessageEnable"}}}),

    {"broker.listen", listen_address(broker.listen, 3, 65535),
     "Where the broker listens. It also takes the port two lower, for the VIP channel.",
     {{"bindAddress", listen_host, "0.0.0.0"}, {"listenPort", listen_port}}},
    {"broker.advertise", advertised_address(broker.advertise),
     "What clients are told to connect to. Empty: `listen`, or this machine's address if that is "
     "a wildcard. With no port: that of `listen`.",
     {{"brokerIP1", host}}},
    {"broker.cluster", name(broker.cluster),
     "The cluster that the broker belongs to.",
     {{"brokerClusterName"}}},
    {"broker.name", name(broker.name),
     "Tells the broker from the others that use the same name servers. A master and its replicas "
     "share one name.",
     {{"brokerName", same, host_name()}}},
    {"broker.id", integer(broker.id, 0, INT32_MAX),
     "Tells the broker from the others of its name. A master's is 0. Slaves, and all members of an "
     "elected group, count from 1.",
     {{"brokerId"}}},
    {"broker.nameservers", addresses(broker.nameservers),
     "The name servers to register with. `ramjet serve` adds its own. If there are none, "
     "`ramjet broker` takes those in the NAMESRV_ADDR variable.",
     {{"namesrvAddr"}}},
    {"broker.register_interval", duration(broker.register_interval, 10ms, 1h),
     "How often the broker registers again. Keep it well under the name servers' timeout.",
     {{"registerNameServerPeriod", milliseconds}}},
    live({"broker.readable", boolean(broker.readable),
     "Whether consumers may read from this broker.",
     {{"brokerPermission", read_bit}}}),
    live({"broker.writable", boolean(broker.writable),
     "Whether producers are routed to this broker.",
     {{"brokerPermission", write_bit}}}),
    live({"broker.auto_create_topics", boolean(broker.auto_create_topics),
     "Whether a send to an unknown topic creates it.",
     {{"autoCreateTopicEnable"}}}),
    live({"broker.auto_create_groups", boolean(broker.auto_create_groups),
     "Whether a consumer of an unknown group creates it.",
     {{"autoCreateSubscriptionGroup"}}}),
    live({"broker.default_queues", integer(broker.default_queues, 1, 1024),
     "The most queues that an automatically created topic gets.",
     {{"defaultTopicQueueNums"}}}),
    live({"broker.max_message_size", size(broker.max_message_size, 1_KiB, 15_MiB),
     "The largest body of a message or of a whole batch. It must also fit a segment.",
     {{"maxMessageSize"}}}),
    {"broker.max_pull_messages", integer(broker.max_pull_messages, 1, 65536),
     "The most messages in the answer to one pull.",
     {{"maxTransferCountOnMessageInMemory"}}},
    {"broker.max_pull_size", size(broker.max_pull_size, 1_KiB, 15_MiB),
     "The most bytes in the answer to one pull, which always holds its first message.",
     {{"maxTransferBytesOnMessageInMemory"}}},
    {"broker.send_budget", size(broker.send_budget, 4_KiB, 1_GiB),
     "The bytes of unanswered sends that one core holds before it slows senders down. One "
     "connection may hold a quarter."},
    {"broker.client_timeout", duration(broker.client_timeout, 10ms, 24h),
     "How long a silent connection stays open, and a member without heartbeats in its group.",
     {{"channelExpiredTimeout", milliseconds}}},
    {"broker.lock_timeout", duration(broker.lock_timeout, 10ms, 24h),
     "How long an orderly consumer's lock on a queue lasts unless it is renewed."},
    {"broker.offset_save_interval", duration(broker.offset_save_interval, 1ms, 1h),
     "The longest that a changed consumer offset waits to be saved. In an elected group, 1s at "
     "most.",
     {{"flushConsumerOffsetInterval", milliseconds}}},
    {"broker.max_timer_delay", duration(broker.max_timer_delay, 1s, year),
     "How far ahead a message's timer may be set.",
     {{"timerMaxDelaySec", seconds, "259200"}}},
    {"broker.rocketmq_timer_precision", duration(broker.rocketmq_timer_precision, 1ms, 1h),
     "The step of RocketMQ's timer wheel, for the timers that it stored or is handed back. "
     "Ramjet's own are exact.",
     {{"timerPrecisionMs", milliseconds}}},
    {"broker.rocketmq_timer_roll_slots", integer(broker.rocketmq_timer_roll_slots, 2, 604'800),
     "How many of those steps ahead a RocketMQ slave of this broker holds a timer.",
     {{"timerRollWindowSlot"}}},
    live({"broker.recall", boolean(broker.recall),
     "Whether a producer may take back a timed message before it is due.",
     {{"recallMessageEnable"}}}),
    live({"broker.transactions", boolean(broker.transactions),
     "Whether transactional messages are accepted.",
     {{"rejectTransactionMessage", negated}}}),
    {"broker.transaction_timeout", duration(broker.transaction_timeout, 1ms, year),
     "How old an open transaction is before its producer group is asked about it.",
     {{"transactionTimeOut", milliseconds}}},
    {"broker.transaction_check_interval", duration(broker.transaction_check_interval, 1ms, year),
     "How long it is until the group is asked again.",
     {{"transactionCheckInterval", milliseconds}}},
    {"broker.transaction_check_limit", integer(broker.transaction_check_limit, 1, INT32_MAX),
     "The checks after which an open transaction's message moves to TRANS_CHECK_MAX_TIME_TOPIC.",
     {{"transactionCheckMax"}}},
    {"broker.max_open_transactions", integer(broker.max_open_transactions, 1, 100'000'000),
     "The most transactions that may be undecided. Past it, new ones are refused."},
    {"broker.request_mode", choice(broker.request_mode, {"pull", "pop"}),
     "How clients that leave rebalancing to the broker read a topic, unless their group has a "
     "mode of its own.",
     {{"defaultMessageRequestMode"}}},
    {"broker.lease_log_after", duration(broker.lease_log_after, 1ms, 1h),
     "How long a popped message may stay unacknowledged before its lease is written to the log."},
    {"broker.max_leases", integer(broker.max_leases, 1, 100'000'000),
     "The most unacknowledged messages that one group may have popped from one queue."},
    {"broker.sql_filters", boolean(broker.sql_filters),
     "Whether consumers may subscribe with SQL92 expressions.",
     {{"enablePropertyFilter"}}},
    {"broker.server_side_reset", boolean(broker.server_side_reset),
     "Whether the broker resets a group's offsets itself. If not, it tells the group's members to.",
     {{"useServerSideResetOffset"}}},
    {"broker.trace_topic", boolean(broker.trace_topic),
     "Whether the broker creates RMQ_SYS_TRACE_TOPIC, to which clients send message traces.",
     {{"traceTopicEnable", same, "false"}}},
    {"broker.store_replies", boolean(broker.store_replies),
     "Whether the reply to a request is stored, as well as handed to the requester.",
     {{"storeReplyMessageEnable"}}},

    {"store.dir", path(store.dir),
     "Where messages, topics, groups and offsets are kept. It is created if need be.",
     {{"storePathRootDir", same, "~/store"}}},
    {"store.flush", choice(store.flush, {"async", "sync"}),
     "An acknowledged message survives the end of the process under `async`, and a power cut "
     "too under `sync`.",
     {{"flushDiskType", flush_type}}},
    {"store.flush_interval", duration(store.flush_interval, 1ms, 1h),
     "Under async flush, the longest that a message waits for its sync to start.",
     {{"flushIntervalCommitLog", milliseconds}}},
    {"store.segment_size", size(store.segment_size, 1_MiB, 1_GiB),
     "The size of each CommitLog file. It is fixed when the store is created.",
     {{"mappedFileSizeCommitLog"}}},
    {"store.queue_file_size", size(store.queue_file_size, 20, 1_GiB),
     "The size of each ConsumeQueue file, rounded up to entries of 20 bytes. It is fixed when the "
     "store is created.",
     {{"mappedFileSizeConsumeQueue"}}},
    {"store.delay_levels", durations(store.delay_levels, store::max_delay_levels, 1ms, year),
     "How long a message waits at each delay level, from level 1 on. A higher level counts as the "
     "last. Retries start at level 3.",
     {{"messageDelayLevel"}}},
    {"store.key_index", boolean(store.key_index),
     "Whether messages are indexed, so that they can be found by key, tag and unique key.",
     {{"messageIndexEnable"}}},
    {"store.io", choice(store.writes, {"cached", "direct"}),
     "Whether the CommitLog is written through the page cache, or straight to the disk. `direct` "
     "is for fast local disks and many cores."},
    live({"store.retention", duration(retention.age, 0s, for_ever),
     "A CommitLog file expires when its last message is this old, consumed or not.",
     {{"fileReservedTime", hours, "", Range{0, for_ever.count()}}}}),
    live({"store.max_size", size(retention.max_size, 0, 1024 * 1024_GiB),
     "The most that the CommitLog may take. Past it, its oldest files go, expired or not. "
     "0: no limit."}),
    live({"store.delete_hours", hours_of_day(retention.hours),
     "The local hours in which expired files are deleted. Empty: at any hour.",
     {{"deleteWhen", same, "04"}}}),
    live({"store.clean_percent", integer(retention.clean_percent, 1, 100),
     "With more of the disk in use, expired files are deleted at any hour.",
     {{"diskMaxUsedSpaceRatio", number, "", Range{10, 95}}}}),
    live({"store.force_percent", integer(retention.force_percent, 1, 100),
     "With more of the disk in use, files that have not expired are deleted too, oldest first.",
     {{"diskSpaceCleanForciblyRatio", number, "", Range{30, 85}}}}),
    live({"store.force_clean", boolean(retention.force),
     "Whether `force_percent` applies. If not, a full disk never costs an unexpired message.",
     {{"cleanFileForciblyEnable"}}}),
    live({"store.refuse_percent", integer(retention.refuse_percent, 1, 100),
     "With more of the disk in use, sends are refused.",
     {{"diskSpaceWarningLevelRatio", number, "", Range{35, 90}}}}),
    {"store.clean_interval", duration(retention.interval, 1ms, 24h),
     "How often the files' ages, the CommitLog's size and the disk's use are checked.",
     {{"cleanResourceInterval", milliseconds}}},

    {"replication.role",
     choice(replication.role, {"async_master", "sync_master", "slave", "elected"}),
     "The broker's part in its group; see replication.md.",
     {{"brokerRole"}}},
    {"replication.port", integer(replication.port, 0, 65535),
     "Where replicas connect, on the host of `broker.listen`. 0: one above its port.",
     {{"haListenPort"}}},
    {"replication.allow", networks(replication.allow),
     "Who may connect to the replication port. Empty: anyone, which with `access.enabled` stops "
     "start-up unless the broker listens on loopback."},
    {"replication.rocketmq_peers", boolean(replication.rocketmq_peers),
     "Whether RocketMQ may be this broker's slave or master, at an address in `allow`, though "
     "`access.enabled` asks for a secret or `tls` for TLS. Its link has neither."},
    {"replication.master", optional_address(replication.master),
     "A slave's master, at its replication port. Empty: the name servers tell.",
     {{"haMasterAddress"}}},
    {"replication.min_in_sync", integer(replication.min_in_sync, 1, 16),
     "How many brokers, the master among them, hold a message before a sync or elected master "
     "acknowledges it. A sync master needs at least 2.",
     {{"inSyncReplicas", number, "", Range{2, 16}}}},
    {"replication.timeout", duration(replication.timeout, 1ms, 1h),
     "How long a sync master waits for its slaves, before it tells the producer that they are "
     "late.",
     {{"slaveTimeout", milliseconds}}},
    {"replication.failover_timeout", duration(replication.failover_timeout, 50ms, 1h),
     "How long an elected master may be silent before it is replaced. A silent replica leaves the "
     "in-sync set in half that time."},
    {"replication.etcd", urls(etcd.endpoints),
     "The client addresses of the etcd cluster that keeps an elected group's record."},
    {"replication.etcd_prefix", any_text(etcd.prefix),
     "The record's key is this, then `broker.cluster`, a slash and `broker.name`."},
    {"replication.etcd_user", any_text(etcd.user),
     "The user to sign in to etcd as. Empty: none."},
    {"replication.etcd_password", secret(etcd.password),
     "That user's password. It is never shown or logged, but `--set` would show it to `ps`."},
    {"replication.etcd_authority", optional_path(etcd.authority),
     "A PEM file of the authorities that may vouch for etcd. Empty: the system's."},
    {"replication.etcd_certificate", optional_path(etcd.certificate),
     "A PEM file with the broker's certificate, for an etcd that asks for one."},
    {"replication.etcd_key", optional_path(etcd.key),
     "A PEM file with that certificate's private key, not encrypted."},

    {"access.enabled", boolean(broker.access.enabled),
     "Whether requests must be signed by a user with the right to make them; see security.md. Any of "
     "RocketMQ's aclEnable, authenticationEnabled and authorizationEnabled turns it on."},
    {"access.acls", boolean(broker.access.acls),
     "If not, every user may do all that an ACL could allow, as under RocketMQ's "
     "authenticationEnabled alone."},
    {"access.nameserver", boolean(access.guards_nameserver),
     "Whether `enabled` holds for a name server too, which then takes all but look-ups only from "
     "`user`."},
    {"access.user", user_name(credentials.user),
     "A super user, as which this server also signs its own requests. Give a cluster's servers the "
     "same one. RocketMQ has it, and its secret, in innerClientAuthenticationCredentials."},
    {"access.secret", secret(credentials.secret),
     "That user's secret; without one, there is no such user. Empty: that in `secret_file`, or else "
     "in the RAMJET_SECRET variable."},
    {"access.secret_file", optional_path(access.secret_file),
     "A file whose one line is that secret."},
    {"access.import", optional_path(broker.access.import),
     "The users that a store starts with, if it has none yet: a plain_acl.yml, or a file from "
     "`ramjet user export`."},
    {"access.first_user", user_name(broker.access.first_user.user),
     "One more such user, a super one. RocketMQ has it, and its secret, in initAuthenticationUser."},
    {"access.first_secret", secret(broker.access.first_user.secret),
     "That user's first secret; without one, there is no such user."},
    {"access.trusted_proxies", networks(broker.security.trusted_proxies),
     "Who may name a client's address in a PROXY protocol header. Others that do are refused."},

    {"tls.mode", choice(tls.mode, {"disabled", "permissive", "enforcing"}),
     "What the ports take: plain connections, both kinds, or only TLS.",
     {{"tls.server.mode"}}},
    {"tls.certificate", optional_path(tls.certificate),
     "A PEM file with this server's certificate, then any that vouch for it. Empty: a self-signed "
     "one, made at each start. All four files are read again when they change.",
     {{"tls.server.certPath"}}},
    {"tls.key", optional_path(tls.key),
     "A PEM file with that certificate's private key, not encrypted.",
     {{"tls.server.keyPath"}}},
    {"tls.client_auth", choice(tls.client_auth, {"none", "optional", "require"}),
     "Whether clients are asked for a certificate. One that is shown must be valid.",
     {{"tls.server.need.client.auth"}}},
    {"tls.client_authority", optional_path(tls.client_authority),
     "A PEM file of the authorities that may vouch for clients.",
     {{"tls.server.trustCertPath"}}},
    {"tls.outgoing", boolean(tls.outgoing),
     "Whether the broker uses TLS to name servers and other brokers. Unless it is set, it is true "
     "when `mode` is `enforcing`.",
     {{"tls.enable"}}},
    {"tls.authority", optional_path(tls.authority),
     "A PEM file of the authorities that may vouch for those. Empty: the system's.",
     {{"tls.client.trustCertPath"}}},

    {"http.listen", optional_listen_address(http.listen),
     "Where metrics, health checks and the console are served. Empty: nowhere. A lone name "
     "server's default port is 5558. If the default is taken, Ramjet warns and goes on without."},
    {"http.console", boolean(http.console),
     "Whether that port has the console, which without `access.enabled` shows messages to "
     "whoever can reach it."},

    {"log.format", choice(log_format, {"text", "json"}),
     "How lines are written to standard error."},
  };
  // clang-format on
}

}  // namespace ramjet::config
