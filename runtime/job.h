#pragma once

#include <coroutine>
#include <utility>

namespace ramjet {

/// Something to run later, on a core or a pool thread. Queues link jobs and never own them, so
/// queueing cannot fail or allocate. A job waits in one queue at a time and must outlive its wait;
/// run() may destroy it.
class Job {
 public:
  Job() = default;
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;

  virtual void run() = 0;

 protected:
  ~Job() = default;

 private:
  friend class JobList;
  friend class JobInbox;

  Job* next_ = nullptr;
};

/// The base of an awaiter that continues its coroutine as a job.
class Resumption : public Job {
 public:
  bool await_ready() const noexcept { return false; }
  void await_resume() const noexcept {}
  void run() override { coroutine_.resume(); }

 protected:
  ~Resumption() = default;

  std::coroutine_handle<> coroutine_;
};

/// Jobs in first-in, first-out order, for one thread at a time.
class JobList {
 public:
  JobList() = default;
  JobList(JobList&& other) noexcept { splice(std::move(other)); }

  bool empty() const { return first_ == nullptr; }

  void push(Job& job) {
    job.next_ = nullptr;
    link(&job, &job);
  }

  void splice(JobList&& other) {
    if (!other.empty()) link(std::exchange(other.first_, nullptr), other.last_);
  }

  /// The list must not be empty.
  Job& pop() { return *std::exchange(first_, first_->next_); }

 private:
  void link(Job* first, Job* last) {
    (empty() ? first_ : last_->next_) = first;
    last_ = last;
  }

  Job* first_ = nullptr;
  Job* last_ = nullptr;
};

}  // namespace ramjet
