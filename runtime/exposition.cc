#include "runtime/exposition.h"

#include <fmt/format.h>

namespace ramjet {

Exposition::Labels& Exposition::Labels::add(List pairs) {
  for (const auto& [name, value] : pairs) {
    text_.append(name).append("=\"");
    for (const char byte : value) {
      if (byte == '\\' || byte == '"' || byte == '\n') text_ += '\\';
      text_ += byte == '\n' ? 'n' : byte;
    }
    text_ += "\",";
  }
  return *this;
}

Exposition& Exposition::counter(std::string_view name, std::string_view help) {
  return begin(name, "counter", help);
}

Exposition& Exposition::gauge(std::string_view name, std::string_view help) {
  return begin(name, "gauge", help);
}

Exposition& Exposition::histogram(std::string_view name, std::string_view help) {
  return begin(name, "histogram", help);
}

Exposition& Exposition::begin(std::string_view name, std::string_view type, std::string_view help) {
  family_ = name;
  text_ += fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name, help, type);
  return *this;
}

void Exposition::write(std::string_view suffix, const Labels& labels, std::string_view last_label,
                       double value) {
  text_.append(family_).append(suffix).append("{");
  text_.append(common_.text_).append(labels.text_).append(last_label);
  const bool has_labels = text_.back() != '{';
  text_.pop_back();
  text_.append(has_labels ? "} " : " ").append(fmt::to_string(value)).append("\n");
}

void Exposition::write_buckets(std::span<const std::int64_t> bounds,
                               std::span<const std::int64_t> counts, std::int64_t sum,
                               const Labels& labels, double per_unit) {
  double count = 0;
  for (std::size_t i = 0; i < bounds.size(); ++i) {
    count += static_cast<double>(counts[i]);
    // A whole bound is written 1.0, as Java's exporters do, since queries match it as text.
    const double bound = static_cast<double>(bounds[i]) / per_unit;
    write("_bucket", labels, fmt::format("le=\"{:#}\",", bound), count);
  }
  count += static_cast<double>(counts.back());
  write("_bucket", labels, "le=\"+Inf\",", count);
  write("_count", labels, "", count);
  write("_sum", labels, "", static_cast<double>(sum) / per_unit);
}

}  // namespace ramjet
