#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "runtime/buckets.h"

namespace ramjet {

/// Writes metrics in Prometheus's text format: a family, then its samples.
class Exposition {
 public:
  static constexpr std::string_view content_type = "text/plain; version=0.0.4; charset=utf-8";

  /// Escaped and joined, so that they can serve many samples.
  class Labels {
   public:
    using List = std::initializer_list<std::pair<std::string_view, std::string_view>>;

    Labels(List pairs = {}) { add(pairs); }
    Labels& add(List pairs);

   private:
    friend Exposition;

    /// Each ends in a comma.
    std::string text_;
  };

  /// All later samples get these too.
  void label_all(Labels labels) { common_ = std::move(labels); }

  Exposition& counter(std::string_view name, std::string_view help);
  Exposition& gauge(std::string_view name, std::string_view help);
  Exposition& histogram(std::string_view name, std::string_view help);

  template <typename Number>
    requires std::is_arithmetic_v<Number>
  void sample(Number value, const Labels& labels = {}) {
    write("", labels, "", static_cast<double>(value));
  }

  template <typename Number>
  void sample(std::optional<Number> value, const Labels& labels = {}) {
    if (value) sample(*value, labels);
  }

  /// The family's unit is `per_unit` of the buckets'.
  template <const auto& bounds>
  void sample(const Buckets<bounds>& buckets, const Labels& labels = {}, double per_unit = 1) {
    write_buckets(bounds, buckets.counts, buckets.sum, labels, per_unit);
  }

  std::string take() { return std::move(text_); }

 private:
  Exposition& begin(std::string_view name, std::string_view type, std::string_view help);
  void write(std::string_view suffix, const Labels& labels, std::string_view last_label,
             double value);
  void write_buckets(std::span<const std::int64_t> bounds, std::span<const std::int64_t> counts,
                     std::int64_t sum, const Labels& labels, double per_unit);

  std::string text_;
  std::string family_;
  Labels common_;
};

}  // namespace ramjet
