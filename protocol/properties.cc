#include "protocol/properties.h"

#include <algorithm>

namespace ramjet::protocol {

Properties::Iterator& Properties::Iterator::operator++() {
  while (!rest_.empty()) {
    const std::string_view piece = rest_.substr(0, rest_.find(property_separator));
    rest_.remove_prefix(std::min(piece.size() + 1, rest_.size()));
    const std::size_t split = piece.find(name_value_separator);
    if (split == std::string_view::npos || split == 0 || split + 1 == piece.size()) continue;
    current_ = {piece.substr(0, split), piece.substr(split + 1)};
    return *this;
  }
  current_ = {};
  return *this;
}

std::string_view Properties::find(std::string_view name) const {
  std::string_view value;
  for (const Property candidate : *this) {
    if (candidate.name == name) value = candidate.value;
  }
  return value;
}

std::string_view missing_separator(std::string_view properties) {
  if (properties.empty() || properties.ends_with(property_separator)) return {};
  return {&property_separator, 1};
}

void append_property(std::string& properties, std::string_view name, std::string_view value) {
  properties += missing_separator(properties);
  properties += name;
  properties += name_value_separator;
  properties += value;
  properties += property_separator;
}

}  // namespace ramjet::protocol
