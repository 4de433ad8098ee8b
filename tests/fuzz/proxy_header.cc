#include "runtime/proxy_header.h"
#include "runtime/assert.h"
#include "tests/fuzz/target.h"

namespace ramjet::fuzz {
namespace {

/// The verdict must not depend on how the bytes arrive, nor on what follows the header.
void check_proxy_header(std::string_view input) {
  const auto whole = ProxyHeader::parse(input);
  if (!whole) return;
  if (!*whole) return RAMJET_ASSERT(input.size() < ProxyHeader::max_bytes);

  const auto& [size, client] = **whole;
  RAMJET_ASSERT(ProxyHeader::starts_with(input.front()));
  RAMJET_ASSERT(size <= input.size() && size <= ProxyHeader::max_bytes);
  for (std::size_t count = 0; count < size; ++count) {
    const auto early = ProxyHeader::parse(input.substr(0, count));
    RAMJET_ASSERT(early && !*early);
  }
  const std::vector<char> alone(input.begin(), input.begin() + size);
  const ProxyHeader again = ProxyHeader::parse({alone.data(), size}).value().value();
  RAMJET_ASSERT(again.size == size && again.client.has_value() == client.has_value());
  RAMJET_ASSERT(!client || again.client->endpoint() == client->endpoint());
}

Seeds proxy_header_seeds() {
  using namespace std::string_literals;
  const std::string binary = "\r\n\r\n\0\r\nQUIT\n"s;
  return {"PROXY TCP4 192.0.2.7 10.0.0.1 4000 10911\r\nmore",
          "PROXY TCP6 2001:db8::7 ::1 4000 10911\r\n",
          "PROXY UNKNOWN\r\n",
          binary + "\x21\x11\0\x0c\xc0\0\x02\x07\x0a\0\0\x01\x0f\xa0\x2a\x9f"s,
          binary + "\x21\x21\0\x28"s + std::string(40, '\x01'),
          binary + "\x20\0\0\0"s};
}

}  // namespace

const Target proxy_header{"proxy_header", check_proxy_header, proxy_header_seeds};

}  // namespace ramjet::fuzz
