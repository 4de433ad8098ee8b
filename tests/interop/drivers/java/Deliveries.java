import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.apache.rocketmq.common.message.MessageExt;

/** Describes received messages as `Delivery` in ../../messages.py expects. */
final class Deliveries {
  private Deliveries() {}

  static List<Map<String, Object>> of(List<MessageExt> messages) {
    return messages == null ? List.of() : messages.stream().map(Deliveries::describe).toList();
  }

  private static Map<String, Object> describe(MessageExt message) {
    return Map.of(
        "id", message.getMsgId(),
        "body", new String(message.getBody(), StandardCharsets.UTF_8),
        "tag", Objects.toString(message.getTags(), ""),
        "keys", Objects.toString(message.getKeys(), ""),
        "properties", Map.copyOf(message.getProperties()),
        "queue", message.getQueueId(),
        "offset", message.getQueueOffset(),
        "stored_at_ms", message.getStoreTimestamp(),
        "stored_bytes", message.getStoreSize());
  }
}
