#include "broker/append/unique_keys.h"

#include <fmt/format.h>

#include <random>

namespace ramjet::broker {

UniqueKeys::UniqueKeys() {
  std::random_device entropy;
  random_prefix_ = std::uniform_int_distribution<std::uint64_t>()(entropy);
}

std::string_view UniqueKeys::next() {
  fmt::format_to(text_.data(), "{:016X}{:016X}", random_prefix_, count_++);
  return {text_.data(), text_.size()};
}

}  // namespace ramjet::broker
