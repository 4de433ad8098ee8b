#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "runtime/buffer.h"
#include "runtime/result.h"

namespace ramjet::protocol {

/// Favours speed over size.
std::string zlib_compress(std::string_view bytes);

/// Allocates `max_bytes` at once. Fails with std::errc::no_buffer_space if that is too little, and
/// with std::errc::bad_message unless `bytes` start with a whole stream.
Result<Buffer> zlib_decompress(std::string_view bytes, std::size_t max_bytes);

}  // namespace ramjet::protocol
