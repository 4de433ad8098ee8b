#include "runtime/proxy_header.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <arpa/inet.h>

#include <array>
#include <string>
#include <vector>

#include "runtime/big_endian.h"

namespace ramjet {
namespace {

using namespace std::string_view_literals;
using ParsedHeader = Result<std::optional<ProxyHeader>>;

constexpr std::string_view text_signature = "PROXY ";
constexpr std::string_view binary_signature = "\r\n\r\n\0\r\nQUIT\n"sv;
constexpr std::size_t max_text_header_bytes = 107;
constexpr std::size_t binary_head_bytes = 16;

Failure bad_proxy_header(std::string_view cause) {
  return fail(std::errc::bad_message, "the PROXY header {}", cause);
}

std::optional<SocketAddress> address_from(int family, const std::string& host,
                                          const std::string& port) {
  std::array<char, sizeof(in6_addr)> bytes{};
  std::uint32_t number = 0;
  if (inet_pton(family, host.c_str(), bytes.data()) != 1 || !absl::SimpleAtoi(port, &number) ||
      number > UINT16_MAX) {
    return std::nullopt;
  }
  return SocketAddress({bytes.data(), family == AF_INET ? sizeof(in_addr) : sizeof(in6_addr)},
                       static_cast<std::uint16_t>(number));
}

/// "PROXY TCP4 CLIENT SERVER CLIENT_PORT SERVER_PORT\r\n"
ParsedHeader parse_text_header(std::string_view received) {
  const std::size_t end = received.substr(0, max_text_header_bytes).find("\r\n");
  if (end == std::string_view::npos) {
    if (received.size() < max_text_header_bytes) return std::nullopt;
    return bad_proxy_header("is too long for version 1");
  }
  const std::string line(received.substr(0, end));
  const std::vector<std::string> words = absl::StrSplit(line, ' ');
  if (words[1] == "UNKNOWN") return ProxyHeader{end + 2};
  if (words.size() != 6 || (words[1] != "TCP4" && words[1] != "TCP6") ||
      line.find('\0') != std::string::npos) {
    return bad_proxy_header("is not TCP4 or TCP6, two addresses and two ports");
  }
  const int family = words[1] == "TCP4" ? AF_INET : AF_INET6;
  const auto client = address_from(family, words[2], words[4]);
  if (!client || !address_from(family, words[3], words[5])) {
    return bad_proxy_header("has a malformed address or port");
  }
  return ProxyHeader{end + 2, client};
}

/// The signature, a command, a family and a length; then both addresses, both ports and extensions.
ParsedHeader parse_binary_proxy_header(std::string_view received) {
  constexpr char local = 0x20;
  constexpr char proxied = 0x21;
  constexpr char unspecified = 0x00;
  constexpr char tcp4 = 0x11;
  constexpr char tcp6 = 0x21;
  if (received.size() < binary_head_bytes) return std::nullopt;
  const char command = received[binary_signature.size()];
  const char family = received[binary_signature.size() + 1];
  const std::size_t size =
      binary_head_bytes + load_big_endian<std::uint16_t>(&received[binary_signature.size() + 2]);
  if (command != local && command != proxied) return bad_proxy_header("has an unknown command");
  if (size > ProxyHeader::max_bytes) {
    return bad_proxy_header(fmt::format("has over {} bytes", ProxyHeader::max_bytes));
  }
  if (received.size() < size) return std::nullopt;
  if (command == local || family == unspecified) return ProxyHeader{size};
  if (family != tcp4 && family != tcp6) return bad_proxy_header("is not for TCP");

  const std::size_t address_bytes = family == tcp4 ? sizeof(in_addr) : sizeof(in6_addr);
  const std::size_t ports_at = binary_head_bytes + 2 * address_bytes;
  if (size < ports_at + 2 * sizeof(in_port_t)) return bad_proxy_header("has no room for addresses");
  return ProxyHeader{size, SocketAddress(received.substr(binary_head_bytes, address_bytes),
                                         load_big_endian<std::uint16_t>(&received[ports_at]))};
}

}  // namespace

ParsedHeader ProxyHeader::parse(std::string_view received) {
  if (received.starts_with(text_signature)) return parse_text_header(received);
  if (received.starts_with(binary_signature)) return parse_binary_proxy_header(received);
  if (text_signature.starts_with(received) || binary_signature.starts_with(received)) {
    return std::nullopt;
  }
  return fail(std::errc::bad_message, "its first bytes are not a frame, TLS or a PROXY header");
}

}  // namespace ramjet
