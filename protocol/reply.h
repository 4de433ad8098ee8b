#pragma once

#include <vector>

#include "protocol/frame.h"
#include "runtime/buffer.h"
#include "runtime/result.h"

namespace ramjet::protocol {

/// A response frame that owns its bytes. Views of it survive a move.
class Reply {
 public:
  explicit Reply(const Frame& frame);

  const Frame& frame() const { return frame_; }
  ResponseCode code() const { return frame_.header.response_code(); }

  /// The peer's code and remark, as an error.
  Failure as_failure() const;

 private:
  Buffer bytes_;
  std::vector<Field> fields_;
  Frame frame_;
};

}  // namespace ramjet::protocol
