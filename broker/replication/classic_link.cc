#include "broker/replication/classic_link.h"

#include <array>

#include "runtime/big_endian.h"
#include "runtime/iovecs.h"
#include "runtime/timer.h"

namespace ramjet::broker::classic {

Task<Result<void>> send_report(Socket& socket, store::LogOffset end) {
  std::array<char, report_bytes> report{};
  store_big_endian(report.data(), end);
  co_return co_await socket.send_all(Iovecs({report.data(), report.size()}));
}

Task<Result<void>> send_frame(Socket& socket, store::LogOffset offset, std::string_view bytes) {
  std::array<char, frame_head_bytes> head{};
  store_big_endian(store_big_endian(head.data(), offset), static_cast<std::int32_t>(bytes.size()));
  co_return co_await socket.send_all(Iovecs({head.data(), head.size()}, bytes));
}

Task<Result<std::string_view>> receive(Socket& socket, std::span<char> into) {
  Timer silence([&socket] { socket.cancel_receive(); });
  silence.arm_in(longest_silence);
  const auto count = co_await socket.receive(into);
  if (!count && !silence.armed()) {
    co_return fail(std::errc::timed_out, "it has been silent for {} s", longest_silence / 1s);
  }
  if (!count) co_return pass_on(count);
  if (*count == 0) co_return fail(std::errc::connection_reset, "it closed the connection");
  co_return std::string_view(into.data(), *count);
}

}  // namespace ramjet::broker::classic
