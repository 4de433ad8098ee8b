#include "runtime/tls_session.h"

#include <openssl/err.h>
#include <openssl/ssl.h>

#include <algorithm>

#include "runtime/units.h"

namespace ramjet {
namespace {

/// A peer can draw alerts without ever giving us a reason to send.
constexpr std::size_t max_unsent_alert_bytes = 16_KiB;

}  // namespace

std::string take_openssl_error() {
  const char* reason = ERR_reason_error_string(ERR_peek_error());
  ERR_clear_error();
  return reason != nullptr ? reason : "OpenSSL gives no reason";
}

const BIO_METHOD* TlsSession::wire() {
  static const BIO_METHOD* const method = [] {
    BIO_METHOD* made = BIO_meth_new(BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "ramjet");
    RAMJET_ASSERT(made != nullptr);
    BIO_meth_set_read_ex(made, [](BIO* bio, char* into, std::size_t room, std::size_t* count) {
      auto& session = *static_cast<TlsSession*>(BIO_get_data(bio));
      *count = session.input_.view().copy(into, room, session.input_taken_);
      session.input_taken_ += *count;
      BIO_clear_retry_flags(bio);
      if (*count == 0) BIO_set_retry_read(bio);
      return *count > 0 ? 1 : 0;
    });
    BIO_meth_set_write_ex(
        made, [](BIO* bio, const char* bytes, std::size_t size, std::size_t* count) {
          static_cast<TlsSession*>(BIO_get_data(bio))->output_.append({bytes, size});
          *count = size;
          return 1;
        });
    BIO_meth_set_ctrl(
        made, [](BIO*, int command, long, void*) { return command == BIO_CTRL_FLUSH ? 1L : 0L; });
    return made;
  }();
  return method;
}

TlsSession::TlsSession(SSL* ssl) : ssl_(ssl) {
  BIO* bio = BIO_new(wire());
  RAMJET_ASSERT(ssl != nullptr && bio != nullptr);
  BIO_set_data(bio, this);
  BIO_set_init(bio, 1);
  SSL_set_bio(ssl_, bio, bio);
}

TlsSession::~TlsSession() { SSL_free(ssl_); }

Result<bool> TlsSession::shake_hands() {
  ERR_clear_error();
  const int outcome = SSL_do_handshake(ssl_);
  if (outcome != 1 && SSL_get_error(ssl_, outcome) != SSL_ERROR_WANT_READ) return failure();
  return outcome == 1;
}

Result<std::optional<std::size_t>> TlsSession::decrypt(std::span<char> into) {
  ERR_clear_error();
  std::size_t total = 0;
  for (std::size_t count = 0; total < into.size(); total += count) {
    if (SSL_read_ex(ssl_, into.data() + total, into.size() - total, &count) == 1) continue;
    const int cause = SSL_get_error(ssl_, 0);
    if (cause == SSL_ERROR_ZERO_RETURN) break;
    if (cause != SSL_ERROR_WANT_READ) return failure();
    if (output_.size() > max_unsent_alert_bytes) {
      return fail(std::errc::protocol_error, "TLS: the peer keeps asking for new handshakes");
    }
    return total > 0 ? std::optional(total) : std::nullopt;
  }
  return total;
}

Result<void> TlsSession::encrypt(std::string_view bytes) {
  std::size_t count = 0;
  if (SSL_write_ex(ssl_, bytes.data(), bytes.size(), &count) != 1) return failure();
  return {};
}

void TlsSession::say_goodbye() {
  if (SSL_shutdown(ssl_) < 0) ERR_clear_error();
}

std::span<char> TlsSession::room_for_input(std::size_t readers_room) {
  RAMJET_ASSERT(input_taken_ == input_.size());
  const bool is_within_a_record = SSL_has_pending(ssl_) == 1;
  const std::size_t room = std::clamp(readers_room, is_within_a_record ? 17_KiB : 2_KiB, 256_KiB);
  if (input_.capacity() < room || input_.capacity() > 2 * room) input_ = {};
  input_.clear();
  input_.reserve(room);
  input_taken_ = 0;
  return {input_.data(), input_.capacity()};
}

Failure TlsSession::failure() const {
  std::string cause = take_openssl_error();
  if (const long verdict = SSL_get_verify_result(ssl_); verdict != X509_V_OK) {
    cause =
        fmt::format("its certificate is not trusted: {}", X509_verify_cert_error_string(verdict));
  }
  return fail(std::errc::protocol_error, "TLS: {}", cause);
}

}  // namespace ramjet
