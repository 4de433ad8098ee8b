#include "protocol/properties.h"

namespace ramjet::protocol {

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
