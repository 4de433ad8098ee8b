#include "tests/support/http_client.h"

#include <absl/strings/str_split.h>
#include <fmt/core.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <vector>

#include "tests/support/blocking_client.h"
#include "tests/support/eventually.h"
#include "tests/support/text.h"

namespace ramjet::test {

std::optional<double> Page::metric(std::string_view name,
                                   std::initializer_list<std::string_view> labels) const {
  std::optional<double> sum;
  for (const std::string& line : std::vector<std::string>(absl::StrSplit(body, '\n'))) {
    if (line.starts_with(std::string(name) + "{") &&
        std::ranges::all_of(labels, [&](auto label) { return contains(line, label); })) {
      sum = sum.value_or(0) + std::stod(line.substr(line.rfind(' ')));
    }
  }
  return sum;
}

Page http_exchange(std::uint16_t port, std::string_view bytes) {
  const Descriptor socket = connect_to(port);
  const timeval timeout{.tv_sec = patience / 1s};
  setsockopt(socket.number(), SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
  send(socket.number(), bytes.data(), bytes.size(), MSG_NOSIGNAL);

  std::string answer;
  std::array<char, 16'384> piece{};
  for (ssize_t size = 0; (size = recv(socket.number(), piece.data(), piece.size(), 0)) > 0;) {
    answer.append(piece.data(), size);
  }
  const std::size_t end = answer.find("\r\n\r\n");
  if (end == std::string::npos) return {};
  return {std::stoi(answer.substr(answer.find(' '))), answer.substr(0, end),
          answer.substr(end + 4)};
}

Page http_get(std::uint16_t port, std::string_view target, std::string_view host) {
  return http_exchange(port, fmt::format("GET {} HTTP/1.1\r\nHost: {}\r\n\r\n", target, host));
}

}  // namespace ramjet::test
