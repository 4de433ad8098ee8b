#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace ramjet::test {

struct Page {
  /// 0 if the server closed without an answer.
  int status = 0;
  std::string head;
  std::string body;

  /// The sum of the samples of that name whose labels have all of `labels` in them, as in
  /// `topic="orders"`. Nothing if there is none.
  std::optional<double> metric(std::string_view name,
                               std::initializer_list<std::string_view> labels = {}) const;
};

/// Sends the bytes to a loopback port, and reads until the server closes.
Page http_exchange(std::uint16_t port, std::string_view bytes);
Page http_get(std::uint16_t port, std::string_view target, std::string_view host = "127.0.0.1");

}  // namespace ramjet::test
