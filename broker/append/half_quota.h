#pragma once

namespace ramjet::broker {

/// One core's copy of whether another transaction may be opened.
class HalfQuota {
 public:
  bool is_exhausted() const { return is_exhausted_; }
  void set_exhausted(bool is_exhausted) { is_exhausted_ = is_exhausted; }

 private:
  bool is_exhausted_ = false;
};

}  // namespace ramjet::broker
