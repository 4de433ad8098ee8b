#pragma once

namespace ramjet {

[[noreturn]] void assertion_failed(const char* condition, const char* file, int line);

}  // namespace ramjet

/// Stops the process on a bug, in every build: a crash is safer than a wrong byte in the log.
/// Never use it on anything that a peer, a file or the operator controls.
#define RAMJET_ASSERT(condition)                        \
  (__builtin_expect(static_cast<bool>(condition), true) \
       ? void()                                         \
       : ::ramjet::assertion_failed(#condition, __FILE__, __LINE__))
