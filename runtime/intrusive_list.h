#pragma once

namespace ramjet {

/// A place in an IntrusiveList, kept inside the element. It leaves the list when it is destroyed.
template <typename T>
class ListLink {
 public:
  explicit ListLink(T* element) : element_(element) {}
  ListLink(const ListLink&) = delete;
  ListLink& operator=(const ListLink&) = delete;
  ~ListLink() { unlink(); }

  void unlink() {
    previous_->next_ = next_;
    next_->previous_ = previous_;
    previous_ = next_ = this;
  }

 private:
  template <typename>
  friend class IntrusiveList;

  T* element_;
  ListLink* previous_ = this;
  ListLink* next_ = this;
};

/// Waiters live in their coroutines' frames and may give up at any time. This list lets them join
/// and leave in constant time, with no allocation. It owns nothing and cannot move.
template <typename T>
class IntrusiveList {
 public:
  bool empty() const { return end_.next_ == &end_; }

  /// The list must not be empty.
  T& front() const { return *end_.next_->element_; }

  /// Moves the link here from wherever it was.
  void push_back(ListLink<T>& link) {
    link.unlink();
    link.previous_ = end_.previous_;
    link.next_ = &end_;
    end_.previous_->next_ = &link;
    end_.previous_ = &link;
  }

  /// `visit` may unlink the element that it is given, and no other.
  template <typename Visitor>
  void for_each(Visitor visit) {
    for (ListLink<T>* link = end_.next_; link != &end_;) {
      T& element = *link->element_;
      link = link->next_;
      visit(element);
    }
  }

 private:
  ListLink<T> end_{nullptr};
};

}  // namespace ramjet
