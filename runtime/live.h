#pragma once

#include <atomic>

namespace ramjet {

/// A setting that one core may change while others read it. Readers see a change soon, in no
/// particular order with anything else.
template <typename T>
class Live {
 public:
  Live(T value) : value_(value) {}
  Live(const Live& other) : value_(other.get()) {}
  Live& operator=(const Live& other) {
    value_.store(other.get(), std::memory_order_relaxed);
    return *this;
  }

  T get() const { return value_.load(std::memory_order_relaxed); }
  operator T() const { return get(); }

 private:
  std::atomic<T> value_;
};

}  // namespace ramjet
