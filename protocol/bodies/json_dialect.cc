#include "protocol/bodies/json_dialect.h"

#include <algorithm>
#include <string>
#include <utility>

#include "protocol/codes.h"
#include "protocol/text.h"

namespace ramjet::protocol {
namespace {

class Standardiser {
 public:
  Standardiser(std::string_view text, std::size_t max_values)
      : rest_(text), max_values_(max_values) {}

  Result<Buffer> run() {
    out_.reserve(rest_.size());
    while (!rest_.empty()) {
      step();
      if (open_.size() > max_json_depth) {
        return fail(ResponseCode::invalid_parameter, "it nests more than {} deep", max_json_depth);
      }
      if (values_ > max_values_) {
        return fail(ResponseCode::invalid_parameter, "it has over {} values", max_values_);
      }
    }
    return std::move(out_);
  }

 private:
  void step() {
    const char next = rest_.front();
    if (static_cast<unsigned char>(next) <= ' ') {
      out_.append(take(1));
      return;
    }
    const bool is_key = std::exchange(expects_key_, false);
    if (next == '"') {
      out_.append(take(string_size(rest_)));
    } else if (is_key && next != '}') {
      append_json_string(out_, take(bare_key_size()));
    } else {
      out_.append(take(1));
      track(next);
    }
  }

  void track(char punctuation) {
    if (punctuation == '}' || punctuation == ']') {
      if (!open_.empty()) open_.pop_back();
    } else if (punctuation == '{' || punctuation == '[' || punctuation == ',') {
      if (punctuation != ',') open_.push_back(punctuation);
      expects_key_ = open_.ends_with('{');
      ++values_;
    }
  }

  /// Quotes included.
  static std::size_t string_size(std::string_view text) {
    std::size_t size = 1;
    while (size < text.size() && text[size] != '"') size += text[size] == '\\' ? 2 : 1;
    return std::min(size + 1, text.size());
  }

  /// Up to the first colon that is outside all braces and strings.
  std::size_t bare_key_size() const {
    std::size_t size = 0;
    for (std::ptrdiff_t depth = 0; size < rest_.size() && (rest_[size] != ':' || depth > 0);) {
      if (rest_[size] == '{') ++depth;
      if (rest_[size] == '}') --depth;
      size += rest_[size] == '"' ? string_size(rest_.substr(size)) : 1;
    }
    return size;
  }

  std::string_view take(std::size_t count) {
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  std::string_view rest_;
  std::size_t max_values_;
  Buffer out_;
  std::string open_;
  std::size_t values_ = 0;
  bool expects_key_ = false;
};

}  // namespace

Result<Buffer> standardise_json(std::string_view text, std::size_t max_values) {
  return Standardiser(text, max_values).run();
}

}  // namespace ramjet::protocol
