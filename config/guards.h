#pragma once

#include <span>
#include <string>
#include <string_view>

namespace ramjet::config {

/// A RocketMQ key that Ramjet has no counterpart for, and must not pass over lightly: it bears on
/// safety, on security or on what the stored data means.
struct Guard {
  enum class Verdict { stop, warn };

  std::string_view name;
  /// The value that describes Ramjet as it is.
  std::string_view harmless;
  /// Completes "Ramjet ...".
  std::string_view lack;
  /// On any other value.
  Verdict verdict = Verdict::stop;
  /// Unless it is empty, any value that starts with it is harmless too.
  std::string_view harmless_prefix{};

  bool accepts(const std::string& value) const;
};

std::span<const Guard> guards();

/// `letters` are what letters_of() makes of a key's name. Null if that key has no guard.
const Guard* find_guard(const std::string& letters);

}  // namespace ramjet::config
