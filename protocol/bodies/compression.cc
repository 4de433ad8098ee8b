#include "protocol/bodies/compression.h"

#include <libdeflate.h>

#include <memory>

#include "runtime/assert.h"

namespace ramjet::protocol {

std::string zlib_compress(std::string_view bytes) {
  constexpr int fastest = 1;
  const std::unique_ptr<libdeflate_compressor, decltype(&libdeflate_free_compressor)> compressor(
      libdeflate_alloc_compressor(fastest), libdeflate_free_compressor);
  RAMJET_ASSERT(compressor != nullptr);
  std::string out(libdeflate_zlib_compress_bound(compressor.get(), bytes.size()), '\0');
  out.resize(libdeflate_zlib_compress(compressor.get(), bytes.data(), bytes.size(), out.data(),
                                      out.size()));
  return out;
}

Result<Buffer> zlib_decompress(std::string_view bytes, std::size_t max_bytes) {
  const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)>
      decompressor(libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  RAMJET_ASSERT(decompressor != nullptr);
  Buffer out;
  std::size_t size = 0;
  const auto outcome = libdeflate_zlib_decompress(decompressor.get(), bytes.data(), bytes.size(),
                                                  out.extend(max_bytes), max_bytes, &size);
  if (outcome == LIBDEFLATE_INSUFFICIENT_SPACE) {
    return fail(std::errc::no_buffer_space, "it inflates to over {} bytes", max_bytes);
  }
  if (outcome != LIBDEFLATE_SUCCESS) {
    return fail(std::errc::bad_message, "it is not a whole zlib stream");
  }
  out.truncate(size);
  return out;
}

}  // namespace ramjet::protocol
