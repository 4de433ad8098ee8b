#include "broker/identity.h"

#include <ifaddrs.h>
#include <net/if.h>

#include <memory>

#include "runtime/blocking.h"
#include "runtime/log.h"
#include "runtime/socket_address.h"

namespace ramjet::broker {
namespace {

/// The first IPv4 address that other machines might reach, or else the loopback address.
std::string own_address() {
  ifaddrs* first = nullptr;
  if (getifaddrs(&first) == 0) {
    const std::unique_ptr<ifaddrs, decltype(&freeifaddrs)> all(first, freeifaddrs);
    for (const ifaddrs* one = first; one != nullptr; one = one->ifa_next) {
      const bool is_usable = (one->ifa_flags & (IFF_RUNNING | IFF_LOOPBACK)) == IFF_RUNNING;
      if (is_usable && one->ifa_addr != nullptr && one->ifa_addr->sa_family == AF_INET) {
        return SocketAddress(one->ifa_addr, sizeof(sockaddr_in)).endpoint().host;
      }
    }
  }
  return "127.0.0.1";
}

}  // namespace

Task<Identity> find_identity(const Options& options) {
  Endpoint advertised = options.advertise.value_or(options.listen);
  if (advertised.is_wildcard()) advertised.host = co_await run_blocking(own_address);

  const auto addresses = co_await resolve(advertised);
  const auto ipv4 = addresses ? addresses->front().ipv4() : std::nullopt;
  if (!ipv4) {
    log::warn("{} has no IPv4 address here, so offset message ids will name 127.0.0.1",
              advertised.host);
  }
  co_return Identity{advertised, {ipv4.value_or(INADDR_LOOPBACK), advertised.port}};
}

}  // namespace ramjet::broker
