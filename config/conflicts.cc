#include "config/conflicts.h"

#include <algorithm>

#include "runtime/disk.h"

namespace ramjet::config {
namespace {

using broker::ReplicationRole;
using Conflicts = std::vector<Conflict>;

void check_part(const broker::Options& broker, Role role, Conflicts& found) {
  const broker::ReplicationOptions& replication = broker.replication;
  const bool is_slave = replication.role == ReplicationRole::slave;
  if (replication.follows() && broker.id == 0) {
    found.push_back({{"replication.role"},
                     fmt::format("{} needs a broker.id of its own, from 1",
                                 is_slave ? "a slave" : "each member of an elected group")});
  }
  if (!replication.follows() && broker.id != 0) {
    found.push_back(
        {{"broker.id"}, "a master's id is 0; for a replica, set replication.role as well"});
  }
  if (replication.role == ReplicationRole::sync_master && replication.min_in_sync < 2) {
    found.push_back({{"replication.min_in_sync"},
                     "it counts the master, and a sync master waits for at least one slave"});
  }
  if (is_slave && !replication.master && broker.nameservers.empty() && role == Role::broker) {
    found.push_back({{"replication.role"},
                     "a slave needs broker.nameservers or replication.master to find its master"});
  }
  const Endpoint own{broker.advertise.value_or(broker.listen).host, broker.replication_port()};
  if (is_slave && replication.master == own) {
    found.push_back({{"replication.master"}, "that is this broker's own replication port"});
  }
}

void check_port(const Settings& settings, Role role, Conflicts& found) {
  const Endpoint& listen = settings.broker.listen;
  const Endpoint& nameserver = settings.nameserver.listen;
  const int port = settings.broker.replication_port();
  const auto clash_with = [&](std::string_view other) {
    found.push_back({{"replication.port", "broker.listen", "nameserver.listen"},
                     fmt::format("the replication port, {}, is also {}", port, other)});
  };
  if (port == 0) {
    found.push_back({{"broker.listen"}, "there is no port above it; set replication.port"});
    return;
  }
  if (port == listen.port) clash_with("the port for clients");
  if (port == listen.port - 2) clash_with("the port of the VIP channel");
  const bool shares_an_address =
      listen.host == nameserver.host || listen.is_wildcard() || nameserver.is_wildcard();
  if (role == Role::serve && shares_an_address && port == nameserver.port) {
    clash_with("the name server's");
  }
}

void check_store(const store::Options& store, Conflicts& found) {
  if (store.writes == store::Writes::direct && store.segment_size % direct_block_bytes != 0) {
    found.push_back({{"store.io"},
                     fmt::format("direct writes need a store.segment_size that is a multiple of {}",
                                 direct_block_bytes)});
  }
}

void check_etcd(const broker::EtcdOptions& etcd, Conflicts& found) {
  if (etcd.endpoints.empty()) {
    found.push_back({{"replication.role"},
                     "an elected group needs replication.etcd, such as http://127.0.0.1:2379"});
  }
  if (etcd.user.empty() != etcd.password.empty()) {
    found.push_back({{"replication.etcd_user", "replication.etcd_password"},
                     "replication.etcd_user and replication.etcd_password go together"});
  }
  if (etcd.certificate.empty() != etcd.key.empty()) {
    found.push_back({{"replication.etcd_certificate", "replication.etcd_key"},
                     "replication.etcd_certificate and replication.etcd_key go together"});
  }
  const bool wants_tls = !etcd.authority.empty() || !etcd.certificate.empty();
  const auto is_plain = [](const std::string& url) { return url.starts_with("http:"); };
  if (wants_tls && std::ranges::any_of(etcd.endpoints, is_plain)) {
    found.push_back({{"replication.etcd"}, "with TLS files set, each endpoint must be https://"});
  }
}

void check_tls(const TlsOptions& tls, Role role, Conflicts& found) {
  if (tls.certificate.empty() != tls.key.empty()) {
    found.push_back({{"tls.certificate", "tls.key"}, "tls.certificate and tls.key go together"});
  }
  if ((tls.client_auth == ClientAuth::none) != tls.client_authority.empty()) {
    found.push_back({{"tls.client_auth", "tls.client_authority"},
                     "tls.client_auth and tls.client_authority go together"});
  }
  if (tls.client_auth == ClientAuth::require && tls.mode != TlsMode::enforcing) {
    found.push_back(
        {{"tls.client_auth"},
         "a client could get round it with a plain connection; set tls.mode to enforcing"});
  }
  if (tls.client_auth == ClientAuth::optional && tls.mode == TlsMode::disabled) {
    found.push_back({{"tls.client_auth"}, "tls.mode is disabled"});
  }
  if (role == Role::serve && tls.mode != TlsMode::permissive &&
      tls.outgoing != (tls.mode == TlsMode::enforcing)) {
    found.push_back(
        {{"tls.outgoing"}, "under this tls.mode, the broker could not reach its own name server"});
  }
}

void check_access(const Settings& settings, Role role, Conflicts& found) {
  const broker::Options& broker = settings.broker;
  const bool has_broker = role != Role::nameserver;
  if (has_broker && broker.replication.rocketmq_peers && broker.replication.allow.empty()) {
    found.push_back({{"replication.rocketmq_peers"}, "list their addresses in replication.allow"});
  }
  if (!broker.access.enabled) return;

  const auto needs_a_secret = [&](std::string_view who) {
    if (!broker.security.credentials.secret.empty() || !settings.access.secret_file.empty()) return;
    found.push_back({{"access.enabled"},
                     fmt::format("{} needs the secret of access.user: set access.secret_file or "
                                 "RAMJET_SECRET",
                                 who)});
  };
  if (role != Role::broker && settings.nameserver.is_guarded) {
    needs_a_secret("the name server");
  } else if (has_broker && broker.replication.follows()) {
    needs_a_secret("a replica");
  }
  if (has_broker && !broker.listen.is_loopback() && broker.replication.allow.empty()) {
    found.push_back(
        {{"access.enabled"},
         fmt::format(
             "the replication port, {}, is open to the network: list the replicas in "
             "replication.allow, or if there are none add --set replication.allow=127.0.0.1",
             broker.replication_port())});
  }
}

}  // namespace

std::vector<Conflict> conflicts_in(const Settings& settings, Role role) {
  Conflicts found;
  check_tls(settings.tls, role, found);
  check_access(settings, role, found);
  if (role == Role::nameserver) return found;
  check_part(settings.broker, role, found);
  check_port(settings, role, found);
  check_store(settings.broker.store, found);
  const broker::ReplicationOptions& replication = settings.broker.replication;
  if (replication.role == ReplicationRole::elected) check_etcd(replication.etcd, found);
  return found;
}

}  // namespace ramjet::config
