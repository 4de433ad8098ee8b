#include "tests/replication/etcd_server.h"

#include <absl/strings/escaping.h>
#include <doctest/doctest.h>

#include <algorithm>

#include "broker/replication/etcd_gateway.h"
#include "tests/support/eventually.h"

namespace ramjet::test {
namespace {

std::string scheme_for(const std::vector<std::string>& flags) {
  const auto is_certificate = [](const std::string& flag) {
    return flag.starts_with("--cert-file");
  };
  return std::ranges::any_of(flags, is_certificate) ? "https://" : "http://";
}

}  // namespace

EtcdServer::EtcdServer(std::vector<std::string> flags)
    : flags_(std::move(flags)), url_(scheme_for(flags_) + loopback(port_)) {
  start();
}

void EtcdServer::kill() { process_.reset(); }

void EtcdServer::start() {
  const std::string peer = "http://" + loopback(port_ + 1);
  Launch launch{.arguments = {"--data-dir=" + directory_ / "etcd", "--listen-client-urls=" + url_,
                              "--advertise-client-urls=" + url_, "--listen-peer-urls=" + peer,
                              "--initial-advertise-peer-urls=" + peer,
                              "--initial-cluster=default=" + peer, "--heartbeat-interval=10",
                              "--election-timeout=100", "--bcrypt-cost=4", "--logger=zap"},
                .program = "etcd"};
  launch.arguments.insert(launch.arguments.end(), flags_.begin(), flags_.end());
  process_.emplace(launch);
  process_->wait_for_errors("serving client traffic");
}

std::string EtcdServer::post(const std::string& path, const std::string& json) const {
  const auto gateway = broker::EtcdGateway::open(options()).value();
  Result<broker::EtcdGateway::Answer> answer;
  REQUIRE_MESSAGE(eventually([&] { return (answer = gateway->post(path, json)).has_value(); }),
                  (answer ? "" : answer.error().message));
  return answer->json;
}

void EtcdServer::erase(const std::string& key) const {
  post("/v3/kv/deleterange", fmt::format(R"({{"key":"{}"}})", absl::Base64Escape(key)));
}

}  // namespace ramjet::test
