#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace ramjet::protocol {

/// Up to RocketMQ 5.3.3, a state file has {"$ref":"$.path"} where an object appears a second time.
/// Yields the document with copies in those places, or nothing if it has none or cannot be parsed.
/// A reference that leads nowhere stays, and so do those past a bound on the growth.
std::optional<std::string> resolve_references(std::string_view text);

/// Yields what `parse` makes of the document once its references are resolved.
template <typename Parse>
auto parse_resolved(std::string_view text, Parse parse) {
  const std::optional<std::string> resolved = resolve_references(text);
  return parse(resolved ? *resolved : text);
}

}  // namespace ramjet::protocol
