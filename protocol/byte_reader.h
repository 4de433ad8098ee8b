#pragma once

#include <concepts>
#include <cstddef>
#include <string_view>
#include <type_traits>

#include "runtime/big_endian.h"

namespace ramjet::protocol {

/// Reads big-endian fields from bytes that it does not own or trust. A read past the end yields
/// zero or nothing and is remembered, so that a parser may read on and ask overran() once.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : rest_(bytes) {}

  std::string_view bytes(std::size_t count) {
    if (count > rest_.size()) return overrun();
    const std::string_view taken(rest_.data(), count);
    rest_.remove_prefix(count);
    return taken;
  }

  template <std::integral T>
  T number() {
    const std::string_view taken = bytes(sizeof(T));
    return taken.empty() ? T{0} : load_big_endian<T>(taken.data());
  }

  /// Bytes that follow their own length. A negative length is an overrun.
  template <std::signed_integral Length>
  std::string_view sized_bytes() {
    const auto length = number<Length>();
    return length < 0 ? overrun() : bytes(static_cast<std::make_unsigned_t<Length>>(length));
  }

  std::string_view rest() const { return rest_; }
  bool overran() const { return overran_; }

 private:
  std::string_view overrun() {
    overran_ = true;
    rest_ = {};
    return {};
  }

  std::string_view rest_;
  bool overran_ = false;
};

}  // namespace ramjet::protocol
