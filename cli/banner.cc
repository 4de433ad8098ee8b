#include "cli/banner.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <filesystem>

#include "cli/output.h"
#include "cli/version.h"
#include "config/load.h"
#include "config/value.h"
#include "runtime/printable.h"

namespace ramjet::cli {
namespace {

std::string shell_word(const std::string& word) {
  const auto is_plain = [](char c) {
    return absl::ascii_isalnum(c) || std::string_view("/._-+:,").find(c) != std::string_view::npos;
  };
  if (std::ranges::all_of(word, is_plain)) return word;
  return "'" + printable(absl::StrReplaceAll(word, {{"'", R"('\'')"}})) + "'";
}

std::string row(std::string_view label, const std::string& text) {
  return fmt::format("  {:<13}{}\n", label, printable(text));
}

std::string part_of(const broker::Options& broker) {
  const broker::ReplicationOptions& replication = broker.replication;
  switch (replication.role) {
    using enum broker::ReplicationRole;
    case async_master:
      return "async master";
    case sync_master:
      return "sync master, waiting for " + counted(replication.min_in_sync - 1, "slave");
    case slave:
      return fmt::format("slave {}{}", broker.id,
                         replication.master ? " of " + replication.master->text() : "");
    case elected:
      break;
  }
  return fmt::format("member {} of an elected group", broker.id);
}

std::string broker_rows(const broker::Options& broker, const Endpoint& advertised) {
  std::string address = broker.listen.text();
  if (advertised != broker.listen) address += ", advertised as " + advertised.text();
  std::error_code ignored;
  const auto directory = std::filesystem::absolute(broker.store.dir, ignored);
  const bool sync = broker.store.flush == store::Flush::sync;
  std::string_view writes = broker.store.writes == store::Writes::direct ? ", direct writes" : "";
  if (broker.store.discards_log) writes = ", messages are DISCARDED";
  return row("Broker", fmt::format("{} ({} in {})", address, broker.name, broker.cluster)) +
         row("Store",
             fmt::format("{} ({} flush{})", directory.string(), sync ? "sync" : "async", writes)) +
         row("Replication",
             fmt::format("{} ({})", Endpoint{broker.listen.host, broker.replication_port()}.text(),
                         part_of(broker)));
}

std::string security_of(const config::Settings& settings, const Started& started) {
  constexpr std::array modes{"no TLS", "TLS or plain", "TLS only"};
  const bool is_guarded =
      started.advertised ? settings.broker.access.enabled : settings.nameserver.is_guarded;
  const bool is_self_signed =
      settings.tls.mode != TlsMode::disabled && settings.tls.certificate.empty();
  return fmt::format("access control {}; {}{}", is_guarded ? "on" : "off",
                     modes.at(static_cast<std::size_t>(settings.tls.mode)),
                     is_self_signed ? ", self-signed" : "");
}

std::string next_steps(const config::Settings& settings, const Started& started,
                       const std::vector<Endpoint>& nameservers) {
  const broker::Options& broker = settings.broker;
  const std::string program = shell_word(program_invocation_name);
  const std::string addresses = shell_word(config::endpoints_text(nameservers));
  if (!started.advertised) {
    return fmt::format(
        "Start a broker, in another terminal:\n\n  {} broker --set broker.nameservers={}\n",
        program, addresses);
  }
  if (nameservers.empty()) {
    return "No client will find this broker until broker.nameservers or NAMESRV_ADDR is set.\n";
  }
  const bool implied = nameservers == std::vector{nameserver::Options().listen} &&
                       std::getenv(config::nameservers_variable) == nullptr;
  std::string option = implied ? "" : " --nameserver " + addresses;
  if (broker.access.enabled && broker.security.credentials.user != protocol::Credentials().user) {
    option += " --user " + shell_word(broker.security.credentials.user);
  }
  if (broker.access.enabled && !settings.access.secret_file.empty()) {
    option += " --secret-file " + shell_word(settings.access.secret_file);
  }
  if (settings.tls.mode == TlsMode::enforcing) {
    const TlsOptions& tls = settings.tls;
    if (tls.certificate.empty())
      return "No client can verify this server until tls.certificate is set.\n";
    option +=
        " --tls-authority " + shell_word(tls.authority.empty() ? tls.certificate : tls.authority);
  }
  if (broker.replication.role != broker::ReplicationRole::async_master) {
    return fmt::format("See how its group stands, in another terminal:\n\n  {} cluster status{}\n",
                       program, option);
  }
  return fmt::format(
      "See a message go through, in another terminal:\n\n"
      "  {0} topic create demo{1}\n"
      "  {0} message send demo 'Hello, Ramjet'{1}\n"
      "  {0} message consume demo{1}\n",
      program, option);
}

}  // namespace

std::string banner(const config::Settings& settings, const Started& started) {
  const std::vector<Endpoint>& nameservers = settings.broker.nameservers;
  std::string text = fmt::format("Ramjet {} is ready\n\n", version_number());
  if (started.nameserver) {
    text += row("Name server", started.nameserver->text());
  } else if (!nameservers.empty()) {
    text += row("Name servers", config::endpoints_text(nameservers));
  }
  if (started.advertised) text += broker_rows(settings.broker, *started.advertised);
  if (started.http) {
    const std::string site =
        (settings.tls.mode == TlsMode::enforcing ? "https://" : "http://") + started.http->text();
    if (started.advertised && settings.http.console) text += row("Console", site + "/");
    text += row("Metrics", site + "/metrics");
  }
  text += row("Security", security_of(settings, started));
  text += row("Runtime", fmt::format("{}, {}, {} MiB of memory", started.engine,
                                     counted(started.cores, "core"), started.memory_limit / 1_MiB));
  // The process's own name server is the first.
  return text + "\n" +
         next_steps(settings, started,
                    started.nameserver ? std::vector{nameservers.front()} : nameservers) +
         "\n";
}

}  // namespace ramjet::cli
