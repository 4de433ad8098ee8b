import static java.util.Map.entry;

import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.apache.rocketmq.common.message.MessageClientExt;
import org.apache.rocketmq.common.message.MessageExt;

/** Describes received messages as `Delivery` in ../../messages.py expects. */
final class Deliveries {
  private Deliveries() {}

  static List<Map<String, Object>> of(List<MessageExt> messages) {
    return messages == null ? List.of() : messages.stream().map(Deliveries::describe).toList();
  }

  static Map<String, Object> describe(MessageExt message) {
    return Map.ofEntries(
        entry("id", message.getMsgId()),
        entry("offset_id", message instanceof MessageClientExt own ? own.getOffsetMsgId() : ""),
        entry("body", new String(message.getBody(), StandardCharsets.UTF_8)),
        entry("tag", Objects.toString(message.getTags(), "")),
        entry("keys", Objects.toString(message.getKeys(), "")),
        entry("properties", Map.copyOf(message.getProperties())),
        entry("queue", message.getQueueId()),
        entry("offset", message.getQueueOffset()),
        entry("stored_at_ms", message.getStoreTimestamp()),
        entry("stored_bytes", message.getStoreSize()),
        entry("retries", message.getReconsumeTimes()));
  }
}
