#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "config/settings.h"
#include "config/value.h"

namespace ramjet::config {

/// A key of RocketMQ's properties files that sets one of ours.
struct Property {
  /// How its value differs from our key's.
  enum class Form {
    same,
    /// The same, but a whole number.
    number,
    /// True where ours is false.
    negated,
    milliseconds,
    seconds,
    hours,
    /// An address, with no port. IPv6 needs no brackets.
    host,
    listen_host,
    listen_port,
    /// ASYNC_FLUSH or SYNC_FLUSH.
    flush_type,
    /// One bit of a permission.
    read_bit,
    write_bit,
  };

  struct Range {
    std::int64_t min;
    std::int64_t max;
  };

  std::string_view name;
  Form form = Form::same;
  /// RocketMQ's default, where it is not ours.
  std::string preset{};
  /// A number outside it counts as the nearer end.
  std::optional<Range> clamp{};
};

struct Key {
  /// "store.flush"
  std::string_view name;
  Value value;
  std::string_view help;
  std::vector<Property> properties{};
  /// Whether it may change while the server runs.
  bool is_live = false;

  std::string_view section() const { return name.substr(0, name.find('.')); }
  std::string_view leaf() const { return name.substr(name.find('.') + 1); }
};

/// The one table of keys, a section's together. The values refer to `settings`.
std::vector<Key> keys_of(Settings& settings);

}  // namespace ramjet::config
