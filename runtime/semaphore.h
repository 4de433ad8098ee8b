#pragma once

#include <coroutine>
#include <cstddef>
#include <utility>

#include "runtime/intrusive_list.h"
#include "runtime/job.h"

namespace ramjet {

/// Shares a budget among the coroutines of one core, first come, first served. With a capacity of
/// one it is a mutex. It must outlive its permits.
class Semaphore {
 public:
  /// Gives its units back when it is destroyed.
  class [[nodiscard]] Permit {
   public:
    Permit() = default;
    Permit(Permit&& other) noexcept
        : semaphore_(std::exchange(other.semaphore_, nullptr)), units_(other.units_) {}
    Permit& operator=(Permit other) noexcept {
      std::swap(semaphore_, other.semaphore_);
      std::swap(units_, other.units_);
      return *this;
    }
    ~Permit() {
      if (semaphore_ != nullptr) semaphore_->release(units_);
    }

   private:
    friend Semaphore;
    Permit(Semaphore& semaphore, std::size_t units) : semaphore_(&semaphore), units_(units) {}

    Semaphore* semaphore_ = nullptr;
    std::size_t units_ = 0;
  };

  class [[nodiscard]] Waiter final : public Resumption {
   public:
    Waiter(Semaphore& semaphore, std::size_t units)
        : semaphore_(semaphore), awaited_(&semaphore), units_(units) {}

    bool await_ready();
    void await_suspend(std::coroutine_handle<> coroutine) {
      coroutine_ = coroutine;
      awaited_->waiters_.push_back(link_);
    }
    Permit await_resume() { return {semaphore_, units_}; }

   private:
    friend Semaphore;

    Semaphore& semaphore_;
    /// The innermost budget that it has yet to take from.
    Semaphore* awaited_;
    std::size_t units_;
    ListLink<Waiter> link_{this};
  };

  /// A budget may be part of a `whole`, which must outlive it. A permit then has its units from
  /// both.
  explicit Semaphore(std::size_t capacity, Semaphore* whole = nullptr)
      : capacity_(capacity), available_(capacity), whole_(whole) {}

  /// Yields a Permit. A request for more than the capacity gets all of it, and so runs alone.
  Waiter acquire(std::size_t units = 1) { return {*this, units}; }

  std::size_t capacity() const { return capacity_; }
  bool has_waiters() const { return !waiters_.empty(); }

 private:
  bool try_take(std::size_t units);
  void release(std::size_t units);

  const std::size_t capacity_;
  std::size_t available_;
  Semaphore* const whole_;
  IntrusiveList<Waiter> waiters_;
};

}  // namespace ramjet
