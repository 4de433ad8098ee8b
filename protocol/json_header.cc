#include "protocol/json_header.h"

#include <algorithm>
#include <cstring>
#include <optional>

#include "protocol/byte_finder.h"
#include "protocol/text.h"

namespace ramjet::protocol {
namespace {

constexpr int max_nesting = 16;

constexpr auto is_quote_or_backslash = [](auto byte) { return byte == '"' || byte == '\\'; };

bool is_digit(char byte) { return byte >= '0' && byte <= '9'; }

bool is_bare(char byte) {
  return is_digit(byte) || (byte >= 'a' && byte <= 'z') || byte == '-' || byte == '+' ||
         byte == '.' || byte == 'E';
}

/// On a fault it notes the cause and jumps to the end of the text, where every loop stops, so
/// only parse() has to check.
class JsonHeaderParser {
 public:
  JsonHeaderParser(std::span<char> text, std::span<Field> storage)
      : begin_(text.data()),
        next_(begin_),
        end_(begin_ + text.size()),
        finder_({begin_, end_}),
        storage_(storage) {}

  Result<Header> parse() {
    Header header{.version = 0};
    read_object([&](std::string_view key) { read_member(key, header); });
    peek();
    if (next_ != end_) fault("text follows the object");
    if (fault_ != nullptr) {
      return fail(std::errc::bad_message, "bad JSON header at byte {}: {}", fault_position_,
                  fault_);
    }
    header.fields = storage_.first(field_count_);
    return header;
  }

 private:
  void read_member(std::string_view key, Header& header) {
    if (key == "code") {
      header.code = read_integer();
    } else if (key == "extFields") {
      read_fields();
    } else if (key == "flag") {
      header.flag = read_integer();
    } else if (key == "language") {
      const std::string_view name = read_scalar().value_or("");
      const auto ordinal = parse_integer<std::int32_t>(name);
      header.language = ordinal ? language_numbered(*ordinal) : language_named(name);
    } else if (key == "opaque") {
      header.opaque = read_integer();
    } else if (key == "remark") {
      header.remark = read_scalar().value_or("");
    } else if (key == "version") {
      header.version = read_integer();
    } else {
      skip_value(0);
    }
  }

  void read_fields() {
    if (peek() != '{') {
      if (read_scalar()) fault("extFields is not an object");
      return;
    }
    read_object([&](std::string_view key) {
      // Not by read_scalar(): its optional would go through memory, at a third of a header's cost.
      if (take('"')) return add_field(key, read_string());
      if (const auto value = read_bare()) add_field(key, *value);
    });
  }

  [[gnu::always_inline]] void add_field(std::string_view key, std::string_view value) {
    static_assert(max_header_fields == 64);
    if (field_count_ == storage_.size()) return fault("there are over 64 fields");
    storage_[field_count_++] = {key, value};
  }

  /// `read_value` is given each key, and must consume its value.
  template <typename ReadValue>
  void read_object(ReadValue read_value) {
    if (!take('{')) return fault("expected an object");
    if (take('}')) return;
    do {
      read_value(read_key());
    } while (take(','));
    if (!take('}')) fault("expected ',' or '}'");
  }

  /// Takes the colon too.
  [[gnu::always_inline]] std::string_view read_key() {
    // Most keys in a send are one letter, as in "a":, which needs no search.
    if (char* const at = next_;
        end_ - at >= 4 && at[0] == '"' && at[1] >= 'a' && at[2] == '"' && at[3] == ':') {
      next_ = at + 4;
      return {at + 1, 1};
    }
    if (!take('"')) fault("expected a key");
    const std::string_view key = read_string();
    if (!take(':')) fault("expected ':'");
    return key;
  }

  void skip_value(int depth) {
    if (depth > max_nesting) return fault("a member nests too deeply");
    if (peek() == '{') return read_object([&](std::string_view) { skip_value(depth + 1); });
    if (!take('[')) {
      read_scalar();
    } else if (!take(']')) {
      do {
        skip_value(depth + 1);
      } while (take(','));
      if (!take(']')) fault("expected ',' or ']'");
    }
  }

  std::int32_t read_integer() {
    // Nearly all are a few bare digits, which need only this one pass.
    char* next = next_;
    std::int32_t number = 0;
    for (const char* limit = next_ + std::min<std::ptrdiff_t>(end_ - next_, 9);
         next < limit && is_digit(*next); ++next) {
      number = number * 10 + (*next - '0');
    }
    if (next != next_ && next != end_ && !is_bare(*next)) {
      next_ = next;
      return number;
    }
    const auto value = parse_integer<std::int32_t>(read_scalar().value_or("0"));
    if (!value) fault("expected a 32-bit integer");
    return value.value_or(0);
  }

  /// The text of a string, number or boolean; nothing for null.
  [[gnu::always_inline]] std::optional<std::string_view> read_scalar() {
    if (take('"')) return read_string();
    return read_bare();
  }

  std::optional<std::string_view> read_bare() {
    char* const start = next_;
    while (next_ != end_ && is_bare(*next_)) ++next_;
    const std::string_view text(start, next_);
    const bool numeric = !text.empty() && (*start == '-' || is_digit(*start));
    if (numeric || text == "true" || text == "false") return text;
    if (text != "null") fault("expected a string, a number, a boolean or null");
    return std::nullopt;
  }

  /// Starts after the opening quote.
  [[gnu::always_inline]] std::string_view read_string() {
    char* const start = next_;
    next_ = find_quote_or_backslash();
    if (next_ != end_ && *next_ == '"') return {start, next_++};
    return {start, unescape_rest()};
  }

  [[gnu::always_inline]] char* find_quote_or_backslash() {
    return begin_ + finder_.find(next_ - begin_);
  }

  /// Yields the string's new end. No escape is shorter than what it stands for, so writing never
  /// overtakes reading.
  char* unescape_rest() {
    char* out = next_;
    while (next_ != end_) {
      if (*next_++ == '"') return out;
      // The separators in a message's properties.
      if (end_ - next_ >= 5 && std::memcmp(next_, "u000", 4) == 0 && next_[4] >= '1' &&
          next_[4] <= '2') {
        *out++ = static_cast<char>(next_[4] - '0');
        next_ += 5;
      } else {
        out = write_utf8(out, read_escape());
      }
      char* const stop = find_quote_or_backslash();
      out = std::copy(next_, stop, out);
      next_ = stop;
    }
    fault("a string never ends");
    return out;
  }

  /// Starts after the backslash.
  char32_t read_escape() {
    const char letter = next_ == end_ ? '\0' : *next_++;
    if (letter == 'u') return read_unicode_escape();
    constexpr std::string_view letters = "\"\\/bfnrt";
    constexpr std::string_view meanings = "\"\\/\b\f\n\r\t";
    const std::size_t index = letters.find(letter);
    if (index != std::string_view::npos) return meanings[index];
    fault("unknown escape");
    return '?';
  }

  /// Half a surrogate pair becomes '?', as it does when Java stores it.
  char32_t read_unicode_escape() {
    const auto unit = hex_unit_at(next_);
    if (!unit) {
      fault("\\u needs four hexadecimal digits");
      return '?';
    }
    next_ += 4;
    if (*unit < 0xD800 || *unit > 0xDFFF) return *unit;
    if (*unit > 0xDBFF || !std::string_view(next_, end_).starts_with("\\u")) return '?';
    const auto low = hex_unit_at(next_ + 2);
    if (!low || *low < 0xDC00 || *low > 0xDFFF) return '?';
    next_ += 6;
    return 0x10000 + ((*unit - 0xD800) << 10U) + (*low - 0xDC00);
  }

  std::optional<char32_t> hex_unit_at(const char* digits) const {
    if (end_ - digits < 4) return std::nullopt;
    char32_t unit = 0;
    for (const char digit : std::string_view(digits, 4)) {
      const int lower = digit | 0x20;
      if (is_digit(digit)) {
        unit = unit * 16 + (digit - '0');
      } else if (lower >= 'a' && lower <= 'f') {
        unit = unit * 16 + (lower - 'a' + 10);
      } else {
        return std::nullopt;
      }
    }
    return unit;
  }

  /// Skips blanks, and yields the byte after them or, at the end, 0.
  char peek() {
    for (; next_ != end_; ++next_) {
      if (static_cast<unsigned char>(*next_) > ' ') return *next_;
    }
    return '\0';
  }

  bool take(char expected) {
    const bool is_next = next_ != end_ && *next_ == expected;
    if (!is_next && peek() != expected) [[unlikely]]
      return false;
    ++next_;
    return true;
  }

  [[gnu::cold]] void fault(const char* cause) {
    if (fault_ != nullptr) return;
    fault_ = cause;
    fault_position_ = next_ - begin_;
    next_ = end_;
  }

  char* const begin_;
  char* next_;
  char* const end_;
  ByteFinder<decltype(is_quote_or_backslash)> finder_;
  std::span<Field> storage_;
  std::size_t field_count_ = 0;
  const char* fault_ = nullptr;
  std::ptrdiff_t fault_position_ = 0;
};

}  // namespace

Result<Header> parse_json_header(std::span<char> text, std::span<Field> storage) {
  return JsonHeaderParser(text, storage).parse();
}

}  // namespace ramjet::protocol
