#pragma once

#include <bit>
#include <concepts>
#include <cstring>

namespace ramjet {

static_assert(std::endian::native == std::endian::little);

template <std::integral T>
constexpr T swap_bytes(T value) {
  if constexpr (sizeof(T) == 1) return value;
  if constexpr (sizeof(T) == 2) return static_cast<T>(__builtin_bswap16(value));
  if constexpr (sizeof(T) == 4) return static_cast<T>(__builtin_bswap32(value));
  if constexpr (sizeof(T) == 8) return static_cast<T>(__builtin_bswap64(value));
}

template <std::integral T>
T load_big_endian(const char* source) {
  T value;
  std::memcpy(&value, source, sizeof value);
  return swap_bytes(value);
}

/// Yields the position after the value.
template <std::integral T>
char* store_big_endian(char* destination, T value) {
  value = swap_bytes(value);
  std::memcpy(destination, &value, sizeof value);
  return destination + sizeof value;
}

}  // namespace ramjet
