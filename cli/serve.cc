#include <systemd/sd-daemon.h>

#include <filesystem>
#include <memory>

#include "broker/append/budget.h"
#include "broker/broker.h"
#include "cli/banner.h"
#include "cli/commands.h"
#include "cli/configuration.h"
#include "cli/output.h"
#include "cli/site.h"
#include "config/tuner.h"
#include "nameserver/name_server.h"
#include "runtime/blocking.h"
#include "runtime/log.h"
#include "runtime/memory.h"
#include "runtime/runtime.h"
#include "runtime/signals.h"
#include "runtime/tls.h"

namespace ramjet::cli {
namespace {

using config::Role;

/// How this machine reaches something that listens on `address`.
Endpoint from_here(Endpoint address) {
  if (address.is_wildcard()) address.host = address.host == "::" ? "::1" : "127.0.0.1";
  return address;
}

/// Starts a role's servers, waits for a reason to stop, and stops them in the opposite order.
class Servers {
 public:
  Servers(Role role, config::Configuration& configuration, std::map<Role, config::Tunings> tunings,
          StopSignal& stop, const Runtime& runtime)
      : role_(role),
        settings_(configuration.settings),
        must_have_http_(configuration.origins.contains("http.listen")),
        broker_tuner_(settings_, Role::broker, std::move(tunings[Role::broker])),
        nameserver_tuner_(settings_, Role::nameserver, std::move(tunings[Role::nameserver])),
        stop_(stop),
        started_{.engine = runtime.engine() == Engine::epoll ? "epoll" : "io_uring",
                 .cores = runtime.cores(),
                 .memory_limit = memory_limit()} {}

  /// The HTTP port is the first to open and the last to close, so that a long recovery or stop is
  /// not taken for a death.
  Task<Result<void>> run() {
    Tls* const tls = settings_.broker.security.tls.get();
    Cancellation stopping;
    Gate reloading;
    if (tls != nullptr) reloading.spawn(tls->keep_reloading(stopping));

    http::Server http(site_, settings_.tls.mode != TlsMode::disabled ? tls : nullptr);
    auto outcome = co_await listen_with(http);
    if (outcome) outcome = co_await run_role();
    co_await http.stop();
    stopping.request();
    co_await reloading.drain();
    co_return outcome;
  }

 private:
  Task<Result<void>> listen_with(http::Server& http) {
    if (!settings_.http.listen) co_return {};
    const auto address = co_await http.start(*settings_.http.listen);
    if (address) {
      started_.http = from_here(*address);
    } else if (must_have_http_) {
      co_return pass_on(address, "for http.listen");
    } else {
      log::warn("going on with no metrics or console, until http.listen names a free port: {}",
                address.error().message);
    }
    co_return {};
  }

  Task<Result<void>> run_role() {
    if (role_ == Role::broker) co_return co_await run_broker();

    nameserver::NameServer nameserver(settings_.nameserver, &nameserver_tuner_);
    if (const auto started = co_await nameserver.start(); !started) co_return started;
    co_await nameserver_tuner_.start();
    started_.nameserver = nameserver.address();
    register_first_with(from_here(nameserver.address()));

    Result<void> outcome;
    if (role_ == Role::serve) {
      outcome = co_await run_broker();
    } else {
      co_await announce_and_wait(nullptr);
    }
    co_await nameserver.stop();
    co_return outcome;
  }

  void register_first_with(const Endpoint& nameserver) {
    std::vector<Endpoint>& nameservers = settings_.broker.nameservers;
    std::erase(nameservers, nameserver);
    nameservers.insert(nameservers.begin(), nameserver);
  }

  Task<Result<void>> run_broker() {
    const auto broker = co_await broker::Broker::start(settings_.broker, broker_tuner_,
                                                       [this] { stop_.trigger(); });
    if (!broker) co_return pass_on(broker);
    started_.advertised = (*broker)->advertised();
    co_await broker_tuner_.start();
    co_await announce_and_wait(broker->get());
    co_return co_await (*broker)->stop();
  }

  Task<void> announce_and_wait(broker::Broker* broker) {
    site_.open(broker);
    const auto shown = co_await run_blocking([text = banner(settings_, started_)] {
      sd_notify(0, "READY=1");
      print(text);
      return flush_output();
    });
    if (!shown) log::warn("{}", shown.error().message);
    co_await stop_.wait();
    site_.close();
    log::info("stopping");
    co_await run_blocking([] { return sd_notify(0, "STOPPING=1"); });
  }

  const Role role_;
  config::Settings& settings_;
  const bool must_have_http_;
  config::Tuner broker_tuner_;
  config::Tuner nameserver_tuner_;
  StopSignal& stop_;
  Started started_;
  Site site_{settings_, role_, started_.engine};
};

Result<void> load_tls(config::Settings& settings) {
  if (settings.tls.mode == TlsMode::disabled && !settings.tls.outgoing) return {};
  const auto tls = Tls::load(settings.tls);
  if (!tls) return pass_on_as(Exit::usage, tls);
  settings.broker.security.tls = settings.nameserver.security.tls = *tls;
  return {};
}

void warn_of_open_ports(const config::Settings& settings, Role role) {
  const auto warn_of = [](std::string_view what, const Endpoint& address, std::string_view risk) {
    if (address.is_loopback()) return;
    log::warn(
        "{} listens on {} with no authentication: whoever can reach it can {}; see access.enabled",
        what, address.text(), risk);
  };
  // Then only the holder of a certificate can connect.
  const bool has_only_known_peers = settings.tls.client_auth == ClientAuth::require;
  if (role != Role::broker && !settings.nameserver.is_guarded && !has_only_known_peers) {
    warn_of("the name server", settings.nameserver.listen, "change the routes");
  }
  if (role == Role::nameserver || settings.broker.access.enabled) return;
  if (!has_only_known_peers) warn_of("the broker", settings.broker.listen, "read, send and delete");
  if (settings.http.listen && settings.http.console) {
    warn_of("the console", *settings.http.listen, "read messages");
  }
}

enum class Log { kept, discarded };

/// Its queues would point at nothing, so it must never get a store that matters.
Result<void> make_sink(broker::Options& broker) {
  std::error_code unknown;
  if (std::filesystem::exists(broker.store.dir, unknown) || unknown) {
    return fail(Exit::usage, "a sink needs a store.dir that does not exist yet, not {}",
                broker.store.dir);
  }
  if (!broker.nameservers.empty()) {
    return fail(Exit::usage, "a sink loses what it is sent, so it joins no name server");
  }
  broker.store.discards_log = true;
  return {};
}

Result<void> serve(const config::Sources& sources, Log its_log) {
  auto configuration = load_configuration(sources);
  if (!configuration) return pass_on(configuration);
  if (its_log == Log::discarded) {
    if (auto made = make_sink(configuration->settings.broker); !made) return made;
  }
  log::set_format(configuration->settings.log_format);
  log_warnings(*configuration);
  warn_of_open_ports(configuration->settings, sources.role);
  if (auto loaded = load_tls(configuration->settings); !loaded) return loaded;
  auto tunings = load_tunings(*configuration, sources.role);
  if (!tunings) return pass_on(tunings);
  RuntimeOptions options = configuration->settings.runtime;
  if (sources.role == Role::nameserver) {
    // It needs one core, and pinned it would share the CPU of a local broker's first.
    options.cores = 1;
    options.pin = false;
  }

  auto stop = StopSignal::catch_signals();
  if (!stop) return pass_on(stop);
  const auto runtime = Runtime::create(options);
  if (!runtime) return pass_on(runtime);
  if (!configuration->origins.contains("broker.send_budget")) {
    configuration->settings.broker.send_budget = broker::default_send_budget((*runtime)->cores());
  }
  Servers servers(sources.role, *configuration, std::move(*tunings), *stop, **runtime);
  return (*runtime)->run(servers.run());
}

Command server_command(Role role, std::string name, std::string summary, std::string_view examples,
                       Log its_log = Log::kept) {
  const auto sources = std::make_shared<config::Sources>(config::Sources{.role = role});
  return {.name = std::move(name),
          .summary = std::move(summary),
          .footer = fmt::format(
              "It runs until SIGTERM or Ctrl-C. `ramjet config show` lists the keys.\n\n"
              "Examples:\n{}",
              examples),
          .flags = configuration_flags(*sources),
          .run = [sources, its_log] { return serve(*sources, its_log); }};
}

}  // namespace

Command serve_command() {
  return server_command(Role::serve, "serve", "Run a name server and a broker in one process",
                        "  ramjet serve\n"
                        "  ramjet serve --config ramjet.toml --set store.flush=sync");
}

Command broker_command() {
  return server_command(Role::broker, "broker", "Run a broker",
                        "  ramjet broker --set broker.nameservers=127.0.0.1:9876\n"
                        "  ramjet broker --config broker.conf");
}

Command bench_sink_command() {
  return server_command(Role::broker, "sink",
                        "Run a broker that discards its log, to measure all but the disk",
                        "  ramjet bench sink --set store.dir=scratch", Log::discarded);
}

Command nameserver_command() {
  return server_command(Role::nameserver, "nameserver", "Run a name server",
                        "  ramjet nameserver\n"
                        "  ramjet nameserver --set nameserver.listen=0.0.0.0:9876");
}

}  // namespace ramjet::cli
