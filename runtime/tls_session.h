#pragma once

#include <openssl/bio.h>

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "runtime/buffer.h"
#include "runtime/result.h"

namespace ramjet {

/// Empties this thread's queue of OpenSSL's errors, and yields the first cause in it.
std::string take_openssl_error();

/// One end of a TLS connection, with no socket: its owner carries the records both ways.
class TlsSession {
 public:
  /// Takes over `ssl`, which knows which end it is.
  explicit TlsSession(SSL* ssl);
  TlsSession(const TlsSession&) = delete;
  TlsSession& operator=(const TlsSession&) = delete;
  ~TlsSession();

  /// Yields whether it is done. If not, it needs input.
  Result<bool> shake_hands();

  /// Yields 0 at the end of the stream, and nothing if it needs input.
  Result<std::optional<std::size_t>> decrypt(std::span<char> into);
  Result<void> encrypt(std::string_view bytes);
  void say_goodbye();

  /// Call only when it needs input. The room is in proportion to what the reader has, so that an
  /// idle connection holds little.
  std::span<char> room_for_input(std::size_t readers_room);
  void add_input(std::size_t bytes) { input_.extend(bytes); }

  Buffer take_output() { return std::move(output_); }

 private:
  static const BIO_METHOD* wire();
  Failure failure() const;

  SSL* const ssl_;
  Buffer input_;
  std::size_t input_taken_ = 0;
  Buffer output_;
};

}  // namespace ramjet
