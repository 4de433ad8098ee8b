#include "runtime/printable.h"

#include <fmt/core.h>

namespace ramjet {

std::string printable(std::string_view text) {
  const auto byte_at = [&](std::size_t index) -> unsigned {
    return index < text.size() ? static_cast<unsigned char>(text[index]) : 0;
  };
  std::string shown;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const unsigned byte = byte_at(i);
    if (byte < 0x20 || byte == 0x7F) {
      shown += fmt::format("\\x{:02x}", byte);
    } else if (byte == 0xC2 && byte_at(i + 1) >= 0x80 && byte_at(i + 1) <= 0x9F) {
      // U+0080 to U+009F, which terminals obey too.
      shown += fmt::format("\\xc2\\x{:02x}", byte_at(++i));
    } else {
      shown += text[i];
    }
  }
  return shown;
}

}  // namespace ramjet
