#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "broker/options.h"
#include "tests/support/machine.h"
#include "tests/support/ports.h"
#include "tests/support/process.h"

namespace ramjet::test {

/// A real etcd, alone in its cluster, on loopback. It serves once constructed. Its calls block.
class EtcdServer {
 public:
  /// `flags` are etcd's. With --cert-file among them it speaks TLS.
  explicit EtcdServer(std::vector<std::string> flags = {});

  /// For replication.etcd.
  const std::string& url() const { return url_; }
  std::uint16_t port() const { return port_; }
  broker::EtcdOptions options() const { return {.endpoints = {url_}}; }

  /// It keeps its data and its port.
  void kill();
  void start();
  /// To pause and resume it.
  void signal(int number) { process_->signal(number); }

  /// Requires that the gateway accept the request, and yields its answer. Neither signs in.
  std::string post(const std::string& path, const std::string& json) const;
  void erase(const std::string& key) const;

 private:
  const ScratchDirectory directory_;
  const std::uint16_t port_ = free_port();
  const std::vector<std::string> flags_;
  const std::string url_;
  std::optional<Process> process_;
};

}  // namespace ramjet::test
