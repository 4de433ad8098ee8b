#pragma once

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <string_view>

#include "runtime/buffer.h"
#include "runtime/result.h"

namespace ramjet::protocol {

/// One message in the body of a batch send. Owns nothing.
struct BatchEntry {
  std::int32_t flag = 0;
  std::string_view body;
  std::string_view properties;
};

/// A range of BatchEntry over a checked body, which it does not own.
class Batch {
 public:
  class Iterator {
   public:
    explicit Iterator(std::string_view body) : rest_(body) { ++*this; }
    Iterator& operator++();
    const BatchEntry& operator*() const { return current_; }
    bool operator==(std::default_sentinel_t) const { return finished_; }

   private:
    std::string_view rest_;
    BatchEntry current_;
    bool finished_ = false;
  };

  /// Fails with message_illegal unless `body` is one or more whole entries.
  static Result<Batch> parse(std::string_view body);

  std::size_t size() const { return size_; }
  Iterator begin() const { return Iterator(body_); }
  static std::default_sentinel_t end() { return {}; }

 private:
  Batch(std::string_view body, std::size_t size) : body_(body), size_(size) {}

  std::string_view body_;
  std::size_t size_;
};

/// The caller keeps the properties within max_properties_bytes.
void append_batch_entry(Buffer& body, const BatchEntry& entry);

}  // namespace ramjet::protocol
