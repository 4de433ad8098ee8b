#pragma once

#include <array>
#include <atomic>
#include <cstddef>

#include "runtime/job.h"

namespace ramjet {

inline constexpr std::size_t cache_line_bytes = 64;

// Publishing and looking are sequentially consistent in both classes: a receiver announces sleep
// and then looks, a sender publishes and then checks for sleep, and one of them must see the other.

/// A ring that carries lists of jobs from one thread to one other, in order.
class JobChannel {
 public:
  /// Takes the jobs, unless the ring is full.
  bool try_send(JobList& jobs) {
    const std::size_t sent = sent_.load(std::memory_order_relaxed);
    if (sent - received_.load(std::memory_order_acquire) == slots_.size()) return false;
    slots_[sent % slots_.size()].splice(std::move(jobs));
    sent_.store(sent + 1);
    return true;
  }

  bool empty() const { return sent_.load() == received_.load(std::memory_order_relaxed); }

  void receive_into(JobList& jobs) {
    const std::size_t sent = sent_.load();
    std::size_t received = received_.load(std::memory_order_relaxed);
    if (received == sent) return;
    for (; received != sent; ++received) jobs.splice(std::move(slots_[received % slots_.size()]));
    received_.store(received, std::memory_order_release);
  }

 private:
  alignas(cache_line_bytes) std::atomic<std::size_t> sent_ = 0;
  alignas(cache_line_bytes) std::atomic<std::size_t> received_ = 0;
  alignas(cache_line_bytes) std::array<JobList, 64> slots_;
};

/// Takes jobs from any thread, without a lock, for one receiver at a time.
class JobInbox {
 public:
  void send(Job& job) {
    job.next_ = newest_.load(std::memory_order_relaxed);
    while (!newest_.compare_exchange_weak(job.next_, &job)) {
    }
  }

  bool empty() const { return newest_.load() == nullptr; }

  /// Appends the jobs in the order they were sent.
  void receive_into(JobList& jobs) {
    if (empty()) return;
    Job* oldest = nullptr;
    for (Job* job = newest_.exchange(nullptr); job != nullptr;) {
      Job* older = std::exchange(job->next_, oldest);
      oldest = std::exchange(job, older);
    }
    while (oldest != nullptr) jobs.push(*std::exchange(oldest, oldest->next_));
  }

 private:
  alignas(cache_line_bytes) std::atomic<Job*> newest_ = nullptr;
};

}  // namespace ramjet
