#pragma once

#include <sys/uio.h>

#include <algorithm>
#include <climits>
#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

namespace ramjet {

/// Borrowed pieces of bytes that are still to be written, for calls that may take only some.
class Iovecs {
 public:
  Iovecs() = default;
  explicit Iovecs(std::string_view first, std::string_view second = {}) {
    add(first);
    add(second);
  }

  void add(std::string_view piece) {
    if (!piece.empty()) pieces_.push_back({const_cast<char*>(piece.data()), piece.size()});
  }

  bool empty() const { return pieces_.empty(); }

  /// As many as one call may take.
  std::span<iovec> next() {
    return std::span(pieces_).subspan(first_,
                                      std::min<std::size_t>(pieces_.size() - first_, IOV_MAX));
  }

  void advance(std::size_t written_bytes) {
    while (written_bytes > 0) {
      iovec& piece = pieces_[first_];
      const std::size_t count = std::min(written_bytes, piece.iov_len);
      piece = {static_cast<char*>(piece.iov_base) + count, piece.iov_len - count};
      written_bytes -= count;
      if (piece.iov_len == 0) ++first_;
    }
    if (first_ == pieces_.size()) clear();
  }

  void clear() {
    pieces_.clear();
    first_ = 0;
  }

 private:
  std::vector<iovec> pieces_;
  std::size_t first_ = 0;
};

}  // namespace ramjet
