#pragma once

#include <absl/container/flat_hash_map.h>

#include <map>
#include <string>

#include "broker/catalog/catalog.h"
#include "broker/schedule/timetable.h"
#include "broker/traffic/history.h"
#include "broker/traffic/meter.h"
#include "runtime/cross_core.h"

namespace ramjet::broker {

/// Reads the cores' meters now and then, and so can tell rates. It is for the catalog's core. After
/// start(), await stop().
class Rates {
 public:
  Rates(Catalog& catalog, PerCore<Meter>& meters, const Timetable& timetable)
      : catalog_(catalog), meters_(meters), timetable_(timetable) {}

  void start() { running_.spawn(keep_looking()); }
  Task<void> stop();

  /// As it is now.
  Task<Traffic> traffic();

  /// Makes what follows less than a second old. What that yields lasts until the next await.
  Task<void> refresh();

  const History& in() const { return in_; }
  const History& out() const { return out_; }
  const History& empty_pulls() const { return empty_pulls_; }
  const History& releases() const { return releases_; }

  // These yield null where there has been no traffic. An empty group stands for all.
  const History* into(std::string_view topic);
  const History* out_of(std::string_view topic, std::string_view group = "");
  const History* back_from(std::string_view topic, std::string_view group);

  /// Of messages, over the last `window`, or since the start. Null counts as none.
  double per_second(const History* history, Duration window = 1min) const;
  Flow within(const History& history, Duration window) const;
  /// The window, as far as the broker has run.
  Duration covered(Duration window) const;

 private:
  struct Reading {
    History pulled;
    History sent_back;
  };

  const Reading* reading_of(std::string_view topic, std::string_view group);
  Task<void> keep_looking();

  Catalog& catalog_;
  PerCore<Meter>& meters_;
  const Timetable& timetable_;

  const Instant started_ = now();
  Instant looked_ = started_;
  History in_;
  History out_;
  History empty_pulls_;
  History releases_;
  absl::flat_hash_map<store::TopicId, History> intakes_;
  /// By topic, then group. The empty name has the sum of all groups' pulls.
  absl::flat_hash_map<store::TopicId, std::map<std::string, Reading, std::less<>>> outflows_;

  Semaphore looking_{1};
  Cancellation stopping_;
  Gate running_;
};

}  // namespace ramjet::broker
