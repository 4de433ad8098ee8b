#include "config/draft.h"

#include <algorithm>
#include <cstdlib>

#include "config/spelling.h"
#include "protocol/text.h"
#include "runtime/assert.h"
#include "runtime/small_file.h"

namespace ramjet::config {
namespace {

/// A key in the wrong section, or under RocketMQ's name, is a near miss too.
std::size_t distance_to(const Key& key, std::string_view name) {
  const std::string_view leaf = name.substr(name.rfind('.') + 1);
  std::size_t distance = 2 * edit_distance(leaf, key.leaf());
  for (const Property& property : key.properties) {
    distance = std::min(distance, 2 * edit_distance(leaf, property.name) + 1);
  }
  if (!name.starts_with(key.section())) distance += 2;
  return std::min(distance, 2 * edit_distance(name, key.name));
}

/// No shell has seen a path in a file, or after `--set KEY=`.
Result<void> expand_home(std::string& path) {
  if (path != "~" && !path.starts_with("~/")) return {};
  const char* home = std::getenv("HOME");
  if (home == nullptr || *home == '\0') {
    return fail(std::errc::invalid_argument, "cannot tell where {} is: HOME is not set", path);
  }
  path.replace(0, 1, home);
  return {};
}

}  // namespace

Result<const Key*> Draft::find(std::string_view name) const {
  if (const auto key = std::ranges::find(keys_, name, &Key::name); key != keys_.end()) return &*key;
  const auto nearest =
      std::ranges::min_element(keys_, {}, [&](const Key& key) { return distance_to(key, name); });
  return fail(std::errc::invalid_argument, "unknown key {}; the nearest is {}",
              protocol::excerpt(name), nearest->name);
}

Result<void> Draft::set(const Key& key, std::string_view text, const std::string& origin,
                        std::string_view written_as) {
  const std::string subject = fmt::format("{}: {}", origin, written_as);
  if (const auto accepted = key.value.set(text); !accepted) return pass_on(accepted, subject);
  made_.origins[key.name] = origin;
  statements_[key.name] = {std::string(written_as),
                           fmt::format("{} = {}", subject, key.value.toml())};
  return {};
}

void Draft::ignore(std::string name, std::string warning) {
  made_.ignored.push_back(std::move(name));
  warn(std::move(warning));
}

void Draft::drop_unless(broker::ReplicationRole role, std::string_view name,
                        std::string_view user) {
  const Value& value = (*find(name))->value;
  if (made_.settings.broker.replication.role == role || value.text().empty()) return;
  const Statement& statement = statements_.at(name);
  ignore(statement.name, fmt::format("{} is not in effect: it is for {}", statement.text, user));
  note(value.set(""));
  made_.origins.erase(name);
}

Error Draft::blame(const Conflict& conflict) const {
  const auto key = std::ranges::find_if(
      conflict.keys, [&](std::string_view name) { return statements_.contains(name); });
  RAMJET_ASSERT(key != conflict.keys.end());
  return {make_error_code(std::errc::invalid_argument),
          fmt::format("{}: {}", statements_.at(*key).text, conflict.cause)};
}

Result<void> Draft::find_secret() {
  const Key& key = **find("access.secret");
  const std::string& file = made_.settings.access.secret_file;
  if (!key.value.text().empty()) {
    if (file.empty()) return {};
    return Failure(blame({{"access.secret_file"}, "access.secret is set too; keep one"}));
  }
  if (file.empty()) {
    const char* variable = std::getenv(secret_variable);
    return variable != nullptr ? set(key, variable, secret_variable, key.name) : Result<void>();
  }
  const auto secret = read_secret_file(file);
  if (!secret) return Failure(blame({{"access.secret_file"}, secret.error().message}));
  return set(key, *secret, file, key.name);
}

void Draft::settle_security() {
  Settings& settings = made_.settings;
  TlsOptions& tls = settings.tls;
  for (std::string* path : {&settings.access.secret_file, &settings.broker.access.import,
                            &tls.certificate, &tls.key, &tls.client_authority, &tls.authority}) {
    note(expand_home(*path));
  }
  note(find_secret());
  if (!settings.broker.access.enabled && !settings.broker.access.import.empty()) {
    warn(statements_.at("access.import").text + " is not in effect without access.enabled");
  }
  if (!made_.origins.contains("tls.outgoing")) tls.outgoing = tls.mode == TlsMode::enforcing;
  settings.nameserver.security = settings.broker.security;
  settings.nameserver.is_guarded =
      settings.broker.access.enabled && settings.access.guards_nameserver;
}

Configuration Draft::finish() && {
  settle_security();

  broker::Options& broker = made_.settings.broker;
  std::string& kv_file = made_.settings.nameserver.kv_file;
  if (broker.advertise && broker.advertise->port == 0) broker.advertise->port = broker.listen.port;
  broker::EtcdOptions& etcd = broker.replication.etcd;
  for (std::string* path : {&broker.store.dir, &etcd.authority, &etcd.certificate, &etcd.key}) {
    note(expand_home(*path));
  }
  if (made_.origins.contains("nameserver.kv_file")) {
    note(expand_home(kv_file));
  } else {
    kv_file = broker.store.dir + "/namesrv/kvConfig.json";
  }

  if (role_ == Role::nameserver && !made_.origins.contains("http.listen")) {
    made_.settings.http.listen->port += 1;
  }
  drop_unless(broker::ReplicationRole::slave, "replication.master", "a slave");
  drop_unless(broker::ReplicationRole::elected, "replication.etcd", "the role \"elected\"");
  for (const Conflict& conflict : conflicts_in(made_.settings, role_)) {
    made_.faults.push_back(blame(conflict));
  }
  return std::move(made_);
}

}  // namespace ramjet::config
