#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "runtime/clock.h"

// One line per event on standard error, from any thread. Control characters are escaped and long
// lines cut, so a line may quote a peer.

namespace ramjet::log {

enum class Level { info, warning, error };

enum class Format { text, json };

/// Call it before any thread is started.
void set_format(Format format);
bool is_json();

void write(Level level, std::string message);

template <typename... Args>
void info(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::info, fmt::format(format, std::forward<Args>(args)...));
}

template <typename... Args>
void warn(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::warning, fmt::format(format, std::forward<Args>(args)...));
}

template <typename... Args>
void error(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::error, fmt::format(format, std::forward<Args>(args)...));
}

/// For warnings that a peer can cause at will: lets one through a second, and counts the rest in
/// the next. It belongs to one core.
class Throttle {
 public:
  template <typename... Args>
  void warn(fmt::format_string<Args...> format, Args&&... args) {
    if (admit()) write_admitted(fmt::format(format, std::forward<Args>(args)...));
  }

 private:
  bool admit();
  void write_admitted(std::string message);

  Instant quiet_until_;
  std::uint64_t suppressed_ = 0;
};

/// While one exists, lines go to a thread of their own, so that a stalled reader of the log stalls
/// no core. Past a bound they are dropped and counted. Without one, write() writes at once.
class BackgroundWriter {
 public:
  BackgroundWriter();
  BackgroundWriter(const BackgroundWriter&) = delete;
  BackgroundWriter& operator=(const BackgroundWriter&) = delete;
  ~BackgroundWriter();
};

}  // namespace ramjet::log
