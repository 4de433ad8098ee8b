#pragma once

#include <netinet/in.h>

#include <cstdint>
#include <string>

namespace ramjet::test {

/// A loopback port that is this program's until it ends, as are the two below it and the one
/// above. Neither another test program nor the kernel will hand them out.
std::uint16_t free_port();

/// "127.0.0.1:`port`"
std::string loopback(std::uint16_t port);

sockaddr_in loopback_address(std::uint16_t port);

}  // namespace ramjet::test
