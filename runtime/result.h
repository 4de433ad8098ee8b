#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>
#include <system_error>
#include <tl/expected.hpp>
#include <utility>

namespace ramjet {

/// An operating error: something that a correct program must expect. Bugs assert instead.
struct Error {
  /// For programs: an errno, or a code from a higher layer's own category.
  std::error_code code;
  /// For people: one line that names the cause.
  std::string message;
};

template <typename T>
using Result = tl::expected<T, Error>;

/// Converts to a failed Result of any type.
using Failure = tl::unexpected<Error>;

/// `return fail(std::errc::invalid_argument, "port {} is too large", port);`
template <typename Code, typename... Args>
[[nodiscard]] Failure fail(Code code, fmt::format_string<Args...> format, Args&&... args) {
  using std::make_error_code;
  return Failure(
      Error{make_error_code(code), fmt::vformat(format, fmt::make_format_args(args...))});
}

/// Yields "`action`: No such file or directory", or the like.
[[nodiscard]] Failure fail_with_errno(int error_number, std::string_view action);

/// Passes on the error of a failed result.
template <typename T>
[[nodiscard]] Failure pass_on(const Result<T>& failed) {
  return Failure(failed.error());
}

/// Passes on the error of a failed result as "`context`: message".
template <typename T>
[[nodiscard]] Failure pass_on(const Result<T>& failed, std::string_view context) {
  return Failure(
      Error{failed.error().code, fmt::format("{}: {}", context, failed.error().message)});
}

}  // namespace ramjet
