#include "broker/replication/elected/codec.h"

#include <cstring>

namespace ramjet::election {
namespace {

using protocol::ByteReader;

constexpr std::size_t length_bytes = sizeof(std::uint32_t);

void put_numbers(Buffer& out, std::integral auto... numbers) {
  (out.append_big_endian(numbers), ...);
}
std::int64_t to_number(Instant instant) { return instant.time_since_epoch().count(); }
std::uint8_t to_number(bool flag) { return flag ? 1 : 0; }

void put_fields(Buffer& out, const Hello& hello) {
  put(out, hello.group);
  put_numbers(out, hello.seat.id, hello.seat.store);
  put(out, hello.seat.address);
  put_numbers(out, hello.segment_size, hello.patience.count());
}
void put_fields(Buffer& out, const Welcome& welcome) {
  put(out, welcome.history);
  put_numbers(out, welcome.log_start, welcome.log_end);
}
void put_fields(Buffer& out, const Refusal& refusal) { put(out, refusal.reason); }
void put_fields(Buffer& out, const Fetch& fetch) { put_numbers(out, fetch.from); }
void put_fields(Buffer& out, const Data& data) {
  put_numbers(out, data.offset, data.confirmed_end, to_number(data.beat),
              to_number(data.is_short_handed));
}
void put_fields(Buffer& out, const Ack& ack) {
  put_numbers(out, ack.log_end, to_number(ack.beat), to_number(ack.is_ready));
}
void put_fields(Buffer&, const AskHandover&) {}
void put_fields(Buffer& out, const Offer& offer) { put_numbers(out, offer.confirmed_end); }

template <typename Kind, std::size_t code = 0>
constexpr std::size_t code_of() {
  if constexpr (std::is_same_v<Kind, std::variant_alternative_t<code, Message>>) {
    return code;
  } else {
    return code_of<Kind, code + 1>();
  }
}

/// Reads a frame's fields, and remembers whether each was in its range.
class Fields {
 public:
  explicit Fields(std::string_view frame) : in_(frame) {}

  std::optional<Message> message() {
    std::optional<Message> message = of_code(in_.number<std::uint8_t>());
    return is_sound_ && !in_.overran() && in_.rest().empty() ? message : std::nullopt;
  }

 private:
  /// Braces read their fields from left to right.
  std::optional<Message> of_code(std::size_t code) {
    switch (code) {
      case code_of<Hello>():
        return Hello{text(), seat(), amount(), Duration(amount())};
      case code_of<Welcome>():
        return welcome();
      case code_of<Refusal>():
        return Refusal{text()};
      case code_of<Fetch>():
        return Fetch{amount()};
      case code_of<Data>():
        return Data{amount(), amount(), instant(), flag(), in_.bytes(in_.rest().size())};
      case code_of<Ack>():
        return Ack{amount(), instant(), flag()};
      case code_of<AskHandover>():
        return AskHandover{};
      case code_of<Offer>():
        return Offer{amount()};
      default:
        return std::nullopt;
    }
  }

  Seat seat() {
    Seat seat{amount(), in_.number<StoreId>(), take_address(in_)};
    is_sound_ &= seat.is_valid();
    return seat;
  }

  Welcome welcome() {
    Welcome welcome{take_history(in_).value_or(History{}), amount(), amount()};
    is_sound_ &= !welcome.history.entries.empty() && welcome.log_start <= welcome.log_end;
    return welcome;
  }

  /// No sum of two overflows.
  std::int64_t amount() {
    const auto value = in_.number<std::int64_t>();
    is_sound_ &= value >= 0 && value < INT64_MAX / 2;
    return value;
  }

  bool flag() {
    const auto value = in_.number<std::uint8_t>();
    is_sound_ &= value <= 1;
    return value == 1;
  }

  Instant instant() { return Instant(Duration(amount())); }
  std::string text() { return std::string(in_.sized_bytes<std::int16_t>()); }

  ByteReader in_;
  bool is_sound_ = true;
};

Result<void> check_preamble(std::string_view bytes) {
  if (bytes == preamble) return {};
  if (bytes.starts_with(preamble.substr(0, preamble.size() - 1))) {
    return fail(std::errc::not_supported,
                "it speaks version {} of the elected link, and this release of Ramjet version {}",
                static_cast<std::uint8_t>(bytes.back()),
                static_cast<std::uint8_t>(preamble.back()));
  }
  return fail(std::errc::bad_message,
              "it is not a member of an elected group, in which every broker has "
              "replication.role = \"elected\"");
}

}  // namespace

void put(Buffer& out, std::string_view text) {
  text = text.substr(0, INT16_MAX);
  out.append_big_endian(static_cast<std::int16_t>(text.size()));
  out.append(text);
}

void put(Buffer& out, const Address& address) {
  put(out, address.host);
  put_numbers(out, address.client_port, address.replication_port);
}

void put(Buffer& out, const History& history) {
  put_numbers(out, static_cast<std::uint16_t>(history.entries.size()));
  for (const auto& [epoch, start] : history.entries) {
    put_numbers(out, epoch.number, epoch.tag, start);
  }
}

Address take_address(ByteReader& in) {
  return {std::string(in.sized_bytes<std::int16_t>()), in.number<std::uint16_t>(),
          in.number<std::uint16_t>()};
}

std::optional<History> take_history(ByteReader& in) {
  History history;
  for (auto count = in.number<std::uint16_t>(); count > 0 && !in.overran(); --count) {
    history.entries.push_back(
        {{in.number<std::int64_t>(), in.number<std::uint64_t>()}, in.number<LogOffset>()});
  }
  return history.is_in_order() ? std::optional(std::move(history)) : std::nullopt;
}

void encode(Buffer& out, const Message& message, std::size_t following_bytes) {
  const std::size_t start = out.size();
  put_numbers(out, std::uint32_t{0}, static_cast<std::uint8_t>(message.index()));
  std::visit([&out](const auto& fields) { put_fields(out, fields); }, message);
  const std::size_t length = out.size() - start - length_bytes + following_bytes;
  store_big_endian(out.data() + start, static_cast<std::uint32_t>(length));
}

std::span<char> FrameReader::space() {
  const std::size_t rest = buffer_.size() - consumed_;
  if (consumed_ > 0) std::memmove(buffer_.data(), buffer_.data() + consumed_, rest);
  buffer_.truncate(rest);
  consumed_ = 0;
  return {buffer_.data() + rest, buffer_.capacity() - rest};
}

Result<std::optional<Message>> FrameReader::next() {
  if (!has_preamble_) {
    if (buffer_.size() < preamble.size()) return std::nullopt;
    const auto checked = check_preamble(buffer_.view().substr(0, preamble.size()));
    if (!checked) return pass_on(checked);
    has_preamble_ = true;
    consumed_ = preamble.size();
  }

  ByteReader in(buffer_.view().substr(consumed_));
  const auto length = in.number<std::uint32_t>();
  if (length > buffer_.capacity() / 2) {
    return fail(std::errc::bad_message, "it sent a frame of {} bytes", length);
  }
  const std::string_view frame = in.bytes(length);
  if (in.overran()) return std::nullopt;
  std::optional<Message> message = Fields(frame).message();
  if (!message) return fail(std::errc::bad_message, "it sent a malformed frame");
  consumed_ += length_bytes + length;
  return message;
}

}  // namespace ramjet::election
