#pragma once

#include <unistd.h>

#include <utility>

namespace ramjet {

/// Owns a file descriptor whose close() does not block: a socket or the like. Closing cancels
/// nothing, so no operation on it may be in flight at the end.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor() {
    if (valid()) ::close(number_);
  }

  bool valid() const { return number_ >= 0; }
  int number() const { return number_; }

 private:
  int number_ = -1;
};

/// How many descriptors are kept from sockets, so that files can be opened however many peers call.
int descriptors_reserved_for_files();

/// Whether a socket with this number would eat into that reserve. The kernel hands out the lowest
/// free number, so cores need share no count.
bool is_reserved_for_files(int descriptor);

/// Lifts the soft limit on descriptors to the hard one.
void raise_descriptor_limit();

}  // namespace ramjet
