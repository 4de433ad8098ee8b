#include "cli/site.h"

#include "broker/console/files.h"
#include "cli/version.h"
#include "runtime/blocking.h"
#include "runtime/usage.h"

namespace ramjet::cli {

void Site::open(broker::Broker* broker) {
  broker_ = broker;
  phase_ = "";
}

void Site::close() {
  broker_ = nullptr;
  phase_ = "Ramjet is stopping";
}

Task<http::Response> Site::answer(const http::Request& request) {
  if (request.path == "/healthz") co_return {200, "ok\n"};
  if (request.path == "/readyz") {
    const auto ready = co_await check_readiness();
    co_return ready ? http::Response{200, "ready\n"}
                    : http::Response{503, ready.error().message + "\n"};
  }
  if (request.path == "/metrics") co_return co_await metrics();
  if (has_broker_ && settings_.http.console) co_return co_await console(request);
  co_return {404, "this port has /metrics, /healthz and /readyz, and no console\n"};
}

Task<Result<void>> Site::check_readiness() {
  if (!phase_.empty()) co_return fail(std::errc::resource_unavailable_try_again, "{}", phase_);
  if (broker_ != nullptr) co_return co_await broker_->check_readiness();
  co_return {};
}

Task<http::Response> Site::metrics() {
  const Semaphore::Permit alone = co_await scraping_.acquire();
  Exposition out;
  if (has_broker_) {
    out.label_all({{"cluster", settings_.broker.cluster},
                   {"node_id", settings_.broker.name},
                   {"node_type", "broker"}});
  } else {
    out.label_all({{"node_type", "nameserver"}});
  }
  const bool is_ready = (co_await check_readiness()).has_value();
  const std::vector<Duration> busy_times = co_await core_busy_times();
  const std::int64_t resident = co_await run_blocking(resident_bytes);

  out.gauge("ramjet_build_info", "Always 1.")
      .sample(1,
              {{"commit", version_commit()}, {"engine", engine_}, {"version", version_number()}});
  out.gauge("ramjet_ready", "1 while /readyz succeeds.").sample(is_ready);
  out.counter("ramjet_core_busy_seconds_total", "The CPU time that each core has spent on work.");
  for (std::size_t core = 0; core < busy_times.size(); ++core) {
    out.sample(busy_times[core] / 1.0s, {{"core", std::to_string(core)}});
  }
  out.counter("process_cpu_seconds_total", "The CPU time of all threads.")
      .sample(process_cpu_time() / 1.0s);
  out.gauge("process_resident_memory_bytes", "Without the page cache.").sample(resident);
  out.gauge("process_start_time_seconds", "Since 1970.").sample(started_ms_ * 1ms / 1.0s);
  if (broker_ != nullptr) co_await broker_->write_metrics(out);
  co_return {200, out.take(), Exposition::content_type};
}

Task<http::Response> Site::console(const http::Request& request) {
  if (request.has_foreign_host) {
    co_return {403, "the console listens on loopback: ask for it as localhost or 127.0.0.1\n"};
  }
  if (settings_.broker.access.enabled) {
    if (broker_ == nullptr) co_return {503, std::string(phase_) + "\n"};
    if (auto refusal = broker_->turn_away(request)) co_return std::move(*refusal);
  }
  if (!request.path.starts_with("/api/")) {
    co_return broker::page_file(request.path)
        .value_or(http::Response{404, "there is no such page\n"});
  }
  const Semaphore::Permit turn = co_await browsing_.acquire();
  if (broker_ == nullptr) co_return {503, std::string(phase_) + "\n"};
  co_return co_await broker_->answer(request);
}

}  // namespace ramjet::cli
