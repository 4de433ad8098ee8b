#include "runtime/thread_pool.h"

#include <pthread.h>

namespace ramjet {

ThreadPool::ThreadPool(const char* name, unsigned thread_count) {
  sem_init(&wake_ups_, 0, 0);
  for (unsigned i = 0; i < thread_count; ++i) threads_.emplace_back(&ThreadPool::work, this, name);
}

ThreadPool::~ThreadPool() {
  for (std::size_t i = 0; i < threads_.size(); ++i) sem_post(&wake_ups_);
  for (std::thread& thread : threads_) thread.join();
  sem_destroy(&wake_ups_);
}

void ThreadPool::submit(Job& job) {
  inbox_.send(job);
  sem_post(&wake_ups_);
}

bool ThreadPool::run_one() {
  inbox_.receive_into(received_);
  if (received_.empty()) return false;
  next_job()->run();
  return true;
}

void ThreadPool::work(const char* name) {
  pthread_setname_np(pthread_self(), name);
  while (Job* job = next_job()) job->run();
}

Job* ThreadPool::next_job() {
  while (sem_wait(&wake_ups_) != 0) {
  }
  const std::lock_guard lock(mutex_);
  inbox_.receive_into(received_);
  return received_.empty() ? nullptr : &received_.pop();
}

}  // namespace ramjet
