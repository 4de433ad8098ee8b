import com.alibaba.fastjson.JSONObject;
import java.util.List;
import org.apache.rocketmq.client.exception.MQClientException;
import org.apache.rocketmq.client.impl.MQAdminImpl;
import org.apache.rocketmq.common.message.MessageExt;

/** Looks stored messages up. */
final class Queries {
  private static final int NO_MESSAGE = 208;

  private Queries() {}

  static List<MessageExt> find(MQAdminImpl admin, String operation, JSONObject request)
      throws Exception {
    String topic = request.getString("topic");
    String id = request.getString("id");
    try {
      return switch (operation) {
        case "find_by_key" -> admin
            .queryMessage(
                topic,
                request.getString("key"),
                request.getIntValue("most"),
                request.getLongValue("begin_ms"),
                request.getLongValue("end_ms"))
            .getMessageList();
        case "find_by_unique_key" -> List.of(admin.queryMessageByUniqKey(topic, id));
        default -> List.of(view(admin, topic, id));
      };
    } catch (MQClientException failure) {
      if (failure.getResponseCode() == NO_MESSAGE) {
        return List.of();
      }
      throw failure;
    }
  }

  /** The method that both releases have goes on to try the id as a unique key, hiding the error. */
  private static MessageExt view(MQAdminImpl admin, String topic, String id) throws Exception {
    try {
      var method = MQAdminImpl.class.getMethod("viewMessage", String.class);
      return (MessageExt) method.invoke(admin, id);
    } catch (NoSuchMethodException since5) {
      var method = MQAdminImpl.class.getMethod("viewMessage", String.class, String.class);
      return (MessageExt) method.invoke(admin, topic, id);
    }
  }
}
