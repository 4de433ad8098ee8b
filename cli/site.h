#pragma once

#include <string_view>

#include "broker/broker.h"
#include "config/settings.h"
#include "runtime/exposition.h"
#include "runtime/http.h"
#include "runtime/semaphore.h"

namespace ramjet::cli {

/// What a server process has on its HTTP port. It is for core 0.
class Site final : public http::Site {
 public:
  Site(const config::Settings& settings, config::Role role, std::string_view engine)
      : settings_(settings), has_broker_(role != config::Role::nameserver), engine_(engine) {}

  /// The broker, if the role has one, must last until close().
  void open(broker::Broker* broker);
  void close();

  Task<http::Response> answer(const http::Request& request) override;

 private:
  Task<Result<void>> check_readiness();
  Task<http::Response> metrics();
  Task<http::Response> console(const http::Request& request);

  const config::Settings& settings_;
  const bool has_broker_;
  const std::string_view engine_;
  const std::int64_t started_ms_ = wall_time_ms();
  broker::Broker* broker_ = nullptr;
  /// Why it is not open; empty while it is.
  std::string_view phase_ = "Ramjet is starting";
  /// These take memory in proportion to the topics. The console cannot hold up a scrape.
  Semaphore scraping_{1};
  Semaphore browsing_{2};
};

}  // namespace ramjet::cli
