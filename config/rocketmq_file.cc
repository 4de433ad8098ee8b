#include "config/rocketmq_file.h"

#include <absl/strings/match.h>
#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "config/guards.h"
#include "config/java_properties.h"
#include "config/rocketmq_security.h"
#include "config/spelling.h"
#include "config/translation.h"
#include "protocol/text.h"
#include "runtime/printable.h"

namespace ramjet::config {
namespace {

using protocol::excerpt;

constexpr std::string_view commit_log_key = "storePathCommitLog";
constexpr std::string_view exporter_type_key = "metricsExporterType";
constexpr std::string_view exporter_host_key = "metricsPromExporterHost";
constexpr std::string_view exporter_port_key = "metricsPromExporterPort";

/// Java takes these as part of the value, which for a path would quietly mean a new, empty store.
Result<void> check_plain(const std::string& value) {
  const auto is_at_an_end = [&](std::string_view space) {
    return value.starts_with(space) || value.ends_with(space);
  };
  const bool commented = absl::StrContains(value, " #") || absl::StrContains(value, "\t#");
  if (!commented && value.find_first_of("\"'") != 0 && !is_at_an_end("\u00a0") &&
      !is_at_an_end("\u3000")) {
    return {};
  }
  return fail(std::errc::invalid_argument,
              "{} has quotes, a comment, or a no-break or full-width space, which would be part of "
              "the value",
              excerpt(value));
}

/// A Chinese keyboard's `=` and `:` separate nothing, and would make the value part of the name.
std::size_t full_width_separator_in(const std::string& name) {
  return std::min(name.find("\uff1d"), name.find("\uff1a"));
}

class Reader {
 public:
  Reader(Draft& draft, const std::string& path) : draft_(draft), path_(path) {
    // A name server's file and a broker's use the same names for different things.
    const bool for_nameserver = draft.role() == Role::nameserver;
    for (const Key& key : draft.keys()) {
      if (key.section() != "tls" && (key.section() == "nameserver") != for_nameserver) continue;
      for (const Property& property : key.properties) {
        targets_.push_back({letters_of(property.name), &key, &property});
      }
    }
  }

  void read(const std::vector<JavaProperty>& lines) {
    apply_presets(lines);
    for (const JavaProperty& line : lines) draft_.note(apply(line));
    draft_.note(check_commit_log());
    draft_.note(apply_exporter(lines));
  }

 private:
  struct Target {
    std::string letters;
    const Key* key;
    const Property* property;
  };

  std::string origin_of(const JavaProperty& line) const {
    return fmt::format("{}:{}", path_, line.line);
  }

  Result<void> assign(const Target& target, const std::string& value, const std::string& origin) {
    const auto text = check_plain(value).and_then(
        [&] { return translate(*target.property, value, target.key->value.text()); });
    if (!text) return pass_on(text, fmt::format("{}: {}", origin, target.property->name));
    return draft_.set(*target.key, *text, origin, target.property->name);
  }

  void apply_presets(const std::vector<JavaProperty>& lines) {
    for (const Target& target : targets_) {
      const Property& property = *target.property;
      if (property.preset.empty()) continue;
      if (std::ranges::count(lines, property.name, &JavaProperty::name) > 0) continue;
      draft_.note(assign(target, property.preset, std::string(rocketmq_default)));
    }
  }

  Result<void> apply(const JavaProperty& line) {
    if (is_commented_out(line.name) || is_for_exporter(line.name)) return {};
    const std::string letters = letters_of(line.name);
    const Property* known = nullptr;
    for (const Target& target : targets_) {
      if (target.letters != letters) continue;
      known = target.property;
      if (auto set = assign(target, line.value, origin_of(line)); !set) return set;
    }
    if (known != nullptr && known->name != line.name) {
      draft_.warn(fmt::format("{}: {} is read as {}, though RocketMQ ignores that spelling",
                              origin_of(line), excerpt(line.name), known->name));
    }
    if (known != nullptr) return {};

    static const std::string commit_log_letters = letters_of(commit_log_key);
    if (letters == commit_log_letters) {
      commit_log_ = &line;
      return {};
    }
    const Guard* const guard = find_guard(letters);
    return guard == nullptr ? ignore(line) : judge(line, *guard);
  }

  Result<void> judge(const JavaProperty& line, const Guard& guard) {
    if (guard.accepts(line.value)) return {};
    if (guard.verdict == Guard::Verdict::stop) return refuse(line, guard.lack);
    draft_.ignore(line.name, fmt::format("{}: {} is not in effect: Ramjet {}", origin_of(line),
                                         guard.name, guard.lack));
    return {};
  }

  Result<void> ignore(const JavaProperty& line) {
    // A TOML file under the wrong name reads as properties, every one of which would be ignored.
    const auto is_ours = [&](const Key& key) {
      if (!line.name.starts_with('[')) return line.name == key.name;
      return line.name.starts_with(fmt::format("[{}]", key.section()));
    };
    if (std::ranges::any_of(draft_.keys(), is_ours)) {
      return fail(std::errc::invalid_argument,
                  "{}: {} belongs in a .toml file; this file is read as RocketMQ's",
                  origin_of(line), excerpt(line.name));
    }
    // The value stays out of the log, as it may be a secret.
    const std::string name = line.name.substr(0, full_width_separator_in(line.name));
    if (letters_of(name).starts_with("tls")) {
      return fail(std::errc::invalid_argument, "{}: {} is not safe to ignore, and Ramjet {}",
                  origin_of(line), excerpt(name),
                  name == line.name ? "has no such key" : "cannot read a full-width = or :");
    }
    std::string warning = fmt::format("{}: {} is ignored", origin_of(line), excerpt(name));
    const auto near = std::ranges::find_if(targets_, [&](const Target& target) {
      // One character tells real keys apart, such as brokerIP2, unless they are long.
      const std::string_view real = target.property->name;
      return target.letters.size() > 10 && std::abs(std::ssize(name) - std::ssize(real)) <= 1 &&
             edit_distance(name, real) <= 1;
    });
    if (name != line.name) {
      warning += ": a full-width = or : follows it";
    } else if (near != targets_.end()) {
      warning += fmt::format("; is it {}?", near->property->name);
    }
    draft_.ignore(name, std::move(warning));
    return {};
  }

  bool is_for_exporter(const std::string& name) const {
    return draft_.role() != Role::nameserver &&
           (name == exporter_type_key || name == exporter_host_key || name == exporter_port_key);
  }

  /// That port is open to others, who have never been shown messages there, so it gets no console.
  Result<void> apply_exporter(const std::vector<JavaProperty>& lines) {
    const auto value_of = [&](std::string_view name, std::string otherwise) {
      const auto line = std::ranges::find(lines, name, &JavaProperty::name);
      return line != lines.end() && !line->value.empty() ? line->value : otherwise;
    };
    const auto type = std::ranges::find(lines, exporter_type_key, &JavaProperty::name);
    if (draft_.role() == Role::nameserver || type == lines.end()) return {};
    if (!absl::EqualsIgnoreCase(type->value, "PROM")) {
      return judge(*type, {exporter_type_key, "DISABLE", "has only Prometheus's exporter",
                           Guard::Verdict::warn});
    }
    const std::string host = value_of(exporter_host_key, value_of("brokerIP1", "0.0.0.0"));
    const std::string address = *translate({"", Property::Form::host}, host, "") + ":" +
                                value_of(exporter_port_key, "5557");
    const std::string origin = origin_of(*type);
    return draft_.set(**draft_.find("http.listen"), address, origin, "the exporter's address")
        .and_then(
            [&] { return draft_.set(**draft_.find("http.console"), "false", origin, type->name); });
  }

  Result<void> check_commit_log() const {
    if (commit_log_ == nullptr || commit_log_->value.empty()) return {};
    const auto ours = std::filesystem::path(draft_.settings().broker.store.dir) / "commitlog" / "";
    const auto theirs = std::filesystem::path(commit_log_->value) / "";
    if (ours.lexically_normal() == theirs.lexically_normal()) return {};
    return refuse(*commit_log_, "keeps the CommitLog in commitlog/ under storePathRootDir");
  }

  Failure refuse(const JavaProperty& line, std::string_view lack) const {
    const bool is_secret = letters_of(line.name).ends_with("password");
    return fail(std::errc::not_supported, "{}: {} = {} is not safe to ignore, and Ramjet {}",
                origin_of(line), printable(line.name), is_secret ? "(hidden)" : excerpt(line.value),
                lack);
  }

  Draft& draft_;
  const std::string& path_;
  std::vector<Target> targets_;
  const JavaProperty* commit_log_ = nullptr;
};

}  // namespace

Result<void> read_rocketmq_file(Draft& draft, const std::string& path, std::string_view text) {
  auto lines = parse_java_properties(text, path);
  if (!lines) return pass_on(lines);
  if (lines->empty()) draft.warn(path + " has no keys, so all are at RocketMQ's defaults");
  take_security_lines(draft, path, *lines);
  Reader(draft, path).read(*lines);
  return {};
}

}  // namespace ramjet::config
