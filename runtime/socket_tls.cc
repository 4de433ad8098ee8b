// How a Socket carries the records of its TlsSession.

#include <algorithm>

#include "runtime/socket.h"
#include "runtime/tls_session.h"
#include "runtime/units.h"

namespace ramjet {
namespace {

/// A send ends only when all of its records have left, so a large one would look like a stall.
constexpr std::size_t max_encrypted_send_bytes = 64_KiB;

}  // namespace

Task<Result<void>> Socket::start_tls(std::unique_ptr<TlsSession> session) {
  tls_ = std::move(session);
  const std::string early = std::exchange(peeked_, {});
  const std::span<char> room = tls_->room_for_input(early.size());
  tls_->add_input(early.copy(room.data(), room.size()));
  for (;;) {
    const auto is_done = tls_->shake_hands();
    // After a failure, this tells the peer why.
    const auto sent = co_await send_records();
    if (!is_done) co_return pass_on(is_done);
    if (!sent || *is_done) co_return sent;
    const auto received = co_await receive_records(0);
    if (received.value_or(0) == 0) {
      co_return fail(std::errc::connection_aborted,
                     "it closed the connection in the TLS handshake");
    }
  }
}

Task<Result<std::size_t>> Socket::receive_encrypted(std::span<char> into) {
  is_receive_cancelled_ = false;
  for (;;) {
    const auto decrypted = tls_->decrypt(into);
    if (!decrypted) co_return pass_on(decrypted);
    if (*decrypted) co_return **decrypted;
    if (is_receive_cancelled_) co_return fail(std::errc::operation_canceled, "cannot receive");
    const auto received = co_await receive_records(into.size());
    if (received.value_or(0) == 0) co_return received;
  }
}

Task<Result<std::size_t>> Socket::receive_records(std::size_t readers_room) {
  const auto received = co_await receive_plain(tls_->room_for_input(readers_room));
  tls_->add_input(received.value_or(0));
  co_return received;
}

Task<Result<std::size_t>> Socket::send_encrypted(std::span<iovec> pieces) {
  std::size_t taken = 0;
  for (const iovec& piece : pieces) {
    const std::size_t size = std::min(piece.iov_len, max_encrypted_send_bytes - taken);
    if (size == 0) continue;
    const auto encrypted = tls_->encrypt({static_cast<const char*>(piece.iov_base), size});
    if (!encrypted) co_return pass_on(encrypted);
    taken += size;
  }
  co_return (co_await send_records()).map([&] { return taken; });
}

Task<Result<void>> Socket::send_records() {
  Buffer records = tls_->take_output();
  for (std::span<char> rest = records.span(); !rest.empty();) {
    iovec piece{rest.data(), rest.size()};
    const auto sent = co_await send_plain({&piece, 1});
    if (!sent) co_return pass_on(sent);
    rest = rest.subspan(*sent);
  }
  co_return {};
}

}  // namespace ramjet
