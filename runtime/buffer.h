#pragma once

#include <concepts>
#include <cstddef>
#include <cstdlib>
#include <cstring>
#include <span>
#include <string_view>
#include <utility>

#include "runtime/assert.h"
#include "runtime/big_endian.h"

namespace ramjet {

/// Owned bytes that grow at the end. Unlike a string it is never copied by accident, never
/// zero-fills what is about to be overwritten, and keeps its bytes in place when it is moved.
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(std::string_view bytes) { append(bytes); }
  Buffer(Buffer&& other) noexcept { swap(other); }
  Buffer& operator=(Buffer&& other) noexcept {
    Buffer(std::move(other)).swap(*this);
    return *this;
  }
  ~Buffer() { std::free(data_); }

  char* data() { return data_; }
  const char* data() const { return data_; }
  std::size_t size() const { return size_; }
  std::size_t capacity() const { return capacity_; }
  bool empty() const { return size_ == 0; }
  std::string_view view() const { return {data_, size_}; }
  std::span<char> span() { return {data_, size_}; }

  /// Adds `count` uninitialised bytes, and yields the first of them.
  char* extend(std::size_t count) {
    if (count > capacity_ - size_) grow(count);
    return data_ + std::exchange(size_, size_ + count);
  }

  /// `bytes` must not lie in this buffer.
  void append(std::string_view bytes) {
    if (!bytes.empty()) std::memcpy(extend(bytes.size()), bytes.data(), bytes.size());
  }
  void push_back(char byte) { *extend(1) = byte; }

  template <std::integral T>
  void append_big_endian(T value) {
    store_big_endian(extend(sizeof value), value);
  }

  /// Appends the bytes after their big-endian length, which must fit a `Length`.
  template <std::integral Length>
  void append_sized(std::string_view bytes) {
    append_big_endian(static_cast<Length>(bytes.size()));
    append(bytes);
  }

  /// Drops all but the first `size` bytes, and keeps the memory.
  void truncate(std::size_t size) {
    RAMJET_ASSERT(size <= size_);
    size_ = size;
  }
  void clear() { size_ = 0; }

  /// Raises the capacity to exactly `capacity`, if it is lower.
  void reserve(std::size_t capacity);

  void swap(Buffer& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    std::swap(capacity_, other.capacity_);
  }

 private:
  void grow(std::size_t extra_bytes);

  char* data_ = nullptr;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
};

}  // namespace ramjet
