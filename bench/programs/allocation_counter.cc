// For LD_PRELOAD. It counts a process's allocations in the first 8 bytes of the file that
// RAMJET_ALLOCATIONS names, and passes each on to the allocator that comes after it.

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <new>

namespace {

std::uint64_t* allocations = nullptr;

[[gnu::constructor]] void map_counter() {
  const char* path = std::getenv("RAMJET_ALLOCATIONS");
  const int file = path != nullptr ? open(path, O_RDWR | O_CLOEXEC) : -1;
  void* mapped = mmap(nullptr, sizeof *allocations, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (mapped == MAP_FAILED) std::abort();
  allocations = static_cast<std::uint64_t*>(mapped);
  close(file);
}

template <auto* replacement, typename... Args>
void* count_and_call(const char* name, Args... args) {
  static const auto next = reinterpret_cast<decltype(replacement)>(dlsym(RTLD_NEXT, name));
  if (allocations != nullptr) std::atomic_ref(*allocations).fetch_add(1, std::memory_order_relaxed);
  return next(args...);
}

}  // namespace

extern "C" {
void* malloc(std::size_t size) noexcept { return count_and_call<malloc>("malloc", size); }
void* calloc(std::size_t count, std::size_t size) noexcept {
  return count_and_call<calloc>("calloc", count, size);
}
void* realloc(void* block, std::size_t size) noexcept {
  return count_and_call<realloc>("realloc", block, size);
}
void* aligned_alloc(std::size_t alignment, std::size_t size) noexcept {
  return count_and_call<aligned_alloc>("aligned_alloc", alignment, size);
}
}

// mimalloc's own would not pass through the above.
void* operator new(std::size_t size) { return malloc(size); }
void* operator new[](std::size_t size) { return malloc(size); }
void* operator new(std::size_t size, std::align_val_t alignment) {
  return aligned_alloc(static_cast<std::size_t>(alignment), size);
}
