#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace ramjet::protocol {

/// Finds the bytes of a text that pass `Test`, which is given one signed char or a vector of them.
/// It marks 64 bytes at a time, so that the many short searches of a header are a shift each.
/// `Test` is a type because Clang gives two files' lambdas, as arguments, the same link name.
template <typename Test>
class ByteFinder {
 public:
  explicit ByteFinder(std::string_view text) : text_(text) {}

  /// Yields the text's size if there is none. No call may start before the last one ended, and only
  /// the bytes before that may have changed.
  [[gnu::always_inline]] std::size_t find(std::size_t from) {
    for (;;) {
      if (from < window_end_) {
        const std::uint64_t marks = marks_ >> (from - window_start_);
        if (marks != 0) return from + std::countr_zero(marks);
        from = window_end_;
      }
      if (from >= text_.size()) return text_.size();
      window_start_ = from;
      window_end_ = std::min(from + 64, text_.size());
      marks_ = marks_between(text_, window_start_, window_end_);
    }
  }

 private:
  static constexpr std::size_t lanes = 16;
  using Bytes = signed char __attribute__((vector_size(lanes)));
  using Bits = bool __attribute__((ext_vector_type(lanes)));

  static std::uint64_t marks_at(const char* first) {
    Bytes bytes;
    std::memcpy(&bytes, first, lanes);
    return __builtin_bit_cast(std::uint16_t, __builtin_convertvector(Test{}(bytes), Bits));
  }

  static std::uint64_t marks_between(std::string_view text, std::size_t start, std::size_t end) {
    std::uint64_t marks = 0;
    std::size_t next = start;
    for (; next + lanes <= end; next += lanes) marks |= marks_at(&text[next]) << (next - start);
    if (next < end && end >= lanes) {
      return marks | marks_at(&text[end - lanes]) >> (next + lanes - end) << (next - start);
    }
    for (; next < end; ++next) {
      if (Test{}(static_cast<signed char>(text[next]))) marks |= std::uint64_t{1} << (next - start);
    }
    return marks;
  }

  std::string_view text_;
  std::size_t window_start_ = 0;
  std::size_t window_end_ = 0;
  std::uint64_t marks_ = 0;
};

}  // namespace ramjet::protocol
