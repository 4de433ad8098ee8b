#include "store/checksum.h"

#include "protocol/record.h"
#include "runtime/big_endian.h"

namespace ramjet::store {

std::string with_checksum(Buffer contents) {
  contents.append_big_endian(protocol::masked_crc(contents.view()));
  return std::string(contents.view());
}

std::optional<std::string_view> without_checksum(std::string_view bytes) {
  if (bytes.size() < sizeof(std::uint32_t)) return std::nullopt;
  const std::string_view contents = bytes.substr(0, bytes.size() - sizeof(std::uint32_t));
  const auto checksum = load_big_endian<std::uint32_t>(bytes.data() + contents.size());
  if (checksum != protocol::masked_crc(contents)) return std::nullopt;
  return contents;
}

}  // namespace ramjet::store
