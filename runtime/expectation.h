#pragma once

#include "runtime/clock.h"

namespace ramjet {

/// A hint that work will come within `wait`. If that is brief, and the core may spin at all, it
/// stays awake until then or until an Expectation ends. Make and destroy it on one core.
class Expectation {
 public:
  explicit Expectation(Duration wait);
  Expectation(const Expectation&) = delete;
  Expectation& operator=(const Expectation&) = delete;
  ~Expectation();
};

}  // namespace ramjet
