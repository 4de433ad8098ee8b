#include "config/guards.h"

#include <absl/strings/match.h>

#include <map>

#include "config/spelling.h"

namespace ramjet::config {
namespace {

constexpr std::string_view no_rocksdb = "cannot open RocksDB stores";
constexpr std::string_view one_index_size =
    "has one size of index file; remove this key before RocketMQ gets the store back";
constexpr std::string_view no_java = "has RocketMQ's own way built in, and loads no Java class";
constexpr std::string_view one_certificate = "shows its server's certificate to other servers too";
constexpr std::string_view no_encrypted_keys = "reads only keys that are not encrypted";
constexpr std::string_view openssl_chooses = "takes TLS 1.2 and later, as OpenSSL is configured";
constexpr auto warn = Guard::Verdict::warn;

/// Naming one of RocketMQ's own classes is as good as naming none.
constexpr Guard java_class(std::string_view name) {
  return {.name = name, .lack = no_java, .harmless_prefix = "org.apache.rocketmq.auth."};
}

constexpr Guard all_guards[] = {
    {"authenticationWhitelist", "", "checks every request"},
    {"authorizationWhitelist", "", "checks every request"},
    java_class("authenticationProvider"),
    java_class("authorizationProvider"),
    {"authenticationMetadataProvider",
     "org.apache.rocketmq.auth.authentication.provider.LocalAuthenticationMetadataProvider",
     no_java},
    {"authorizationMetadataProvider",
     "org.apache.rocketmq.auth.authorization.provider.LocalAuthorizationMetadataProvider", no_java},
    java_class("authenticationStrategy"),
    java_class("authorizationStrategy"),
    {"migrateAuthFromV1Enabled", "false", "imports the plain_acl.yml that access.import names"},
    {"tls.config.file", "", "reads the TLS keys from this file alone"},
    {"tls.test.mode.enable", "false",
     "verifies its peers, and signs its own certificate if it has none"},
    {"tls.client.authServer", "true", "always verifies servers"},
    {"tls.client.certPath", "", one_certificate},
    {"tls.client.keyPath", "", one_certificate},
    {"tls.client.keyPassword", "", no_encrypted_keys},
    {"tls.server.keyPassword", "", no_encrypted_keys},
    {"tls.protocols", "", openssl_chooses},
    {"tls.ciphers", "", openssl_chooses},
    {"enableControllerMode", "false", "elects masters through etcd, and not a controller"},
    {"duplicationEnable", "false", "leaves replication to no plug-in"},
    {"enableDLegerCommitLog", "false", "cannot open DLedger stores"},
    {"storeType", "default", no_rocksdb},
    {"rocksdbCQDoubleWriteEnable", "false", no_rocksdb},
    {"configManagerVersion", "v1", no_rocksdb},
    {"timerRocksDBEnable", "false", no_rocksdb},
    {"transRocksDBEnable", "false", no_rocksdb},
    {"indexRocksDBEnable", "false", no_rocksdb},
    {"popConsumerKVServiceEnable", "false", no_rocksdb},
    {"enableRetryTopicV2", "false", "reads POP's retries only from %RETRY%GROUP_TOPIC"},
    {"reviveQueueNum", "8", "reads POP's leases from eight queues"},
    {"messageStorePlugIn", "", "has no tiered store or other plug-in"},
    {"enableLmq", "false", "has no light message queues"},
    {"enableMultiDispatch", "false", "has no light message queues"},
    {"readOnlyCommitLogStorePaths", "", "keeps the CommitLog in one directory"},
    {"forceVerifyPropCRC", "false",
     "adds no checksum to properties, so RocketMQ would cut its messages off after a hand-back"},

    {"enableSlaveActingMaster", "false", "never lets a slave act as the master", warn},
    {"enableAutoInSyncReplicas", "false", "always waits for inSyncReplicas brokers", warn},
    {"enabledAppendPropCRC", "false", "adds no checksum to properties", warn},
    {"enableConsumeQueueExt", "false", "filters without consumequeue_ext/", warn},
    {"maxHashSlotNum", "5000000", one_index_size, warn},
    {"maxIndexNum", "20000000", one_index_size, warn},
    {"indexFileWriteEnable", "true", "indexes messages unless messageIndexEnable is false", warn},
    {"timerWheelEnable", "true",
     "accepts timed messages; remove this key before RocketMQ gets the store back", warn},
    {"timerStopEnqueue", "false", "delivers every timed message when it is due", warn},
    {"timerStopDequeue", "false", "delivers every timed message when it is due", warn},
};

}  // namespace

bool Guard::accepts(const std::string& value) const {
  return absl::EqualsIgnoreCase(value, std::string(harmless)) ||
         (!harmless_prefix.empty() && value.starts_with(harmless_prefix));
}

std::span<const Guard> guards() { return all_guards; }

const Guard* find_guard(const std::string& letters) {
  static const auto by_letters = [] {
    std::map<std::string, const Guard*> all;
    for (const Guard& guard : all_guards) all[letters_of(guard.name)] = &guard;
    return all;
  }();
  const auto found = by_letters.find(letters);
  return found == by_letters.end() ? nullptr : found->second;
}

}  // namespace ramjet::config
