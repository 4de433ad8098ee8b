#pragma once

#include <semaphore.h>

#include <mutex>
#include <thread>
#include <vector>

#include "runtime/channel.h"
#include "runtime/job.h"

namespace ramjet {

/// Threads that may block. Handing them a job takes no lock; with one thread, jobs keep their
/// order.
class ThreadPool {
 public:
  /// The threads inherit the caller's CPU affinity, so do not build a pool on a core.
  ThreadPool(const char* name, unsigned thread_count);

  /// Runs what is still queued.
  ~ThreadPool();

  void submit(Job& job);

  /// For the owner of a pool with no threads: runs the oldest job, or yields false.
  bool run_one();

 private:
  void work(const char* name);
  Job* next_job();

  JobInbox inbox_;
  /// Posted once for each job, and at the end once for each thread.
  sem_t wake_ups_{};
  /// Only the pool's own threads take it.
  std::mutex mutex_;
  JobList received_;
  std::vector<std::thread> threads_;
};

}  // namespace ramjet
