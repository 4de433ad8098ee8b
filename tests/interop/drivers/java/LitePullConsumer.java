import com.alibaba.fastjson.JSONObject;
import java.util.List;
import org.apache.rocketmq.client.consumer.DefaultLitePullConsumer;
import org.apache.rocketmq.client.exception.MQClientException;
import org.apache.rocketmq.common.consumer.ConsumeFromWhere;
import org.apache.rocketmq.common.message.MessageQueue;

/** A lite pull consumer that is assigned queue 0 and commits only when told to. */
final class LitePullConsumer implements Driver.Client {
  private final DefaultLitePullConsumer consumer;
  private final MessageQueue queue;

  LitePullConsumer(JSONObject request) throws MQClientException {
    queue = new MessageQueue(request.getString("topic"), request.getString("broker_name"), 0);
    consumer = new DefaultLitePullConsumer(request.getString("group"));
    consumer.setInstanceName(request.getString("name"));
    consumer.setNamesrvAddr(request.getString("nameserver"));
    consumer.setConsumeFromWhere(ConsumeFromWhere.CONSUME_FROM_FIRST_OFFSET);
    consumer.setAutoCommit(false);
    consumer.start();
    consumer.assign(List.of(queue));
  }

  @Override
  @SuppressWarnings("deprecation") // commitSync is the only commit that 4.9 has.
  public Object call(String operation, JSONObject request) throws MQClientException {
    switch (operation) {
      case "poll" -> {
        return Deliveries.of(consumer.poll(100));
      }
      case "seek" -> consumer.seek(queue, request.getLongValue("offset"));
      case "commit" -> consumer.commitSync();
      default -> throw new UnsupportedOperationException(operation);
    }
    return null;
  }

  @Override
  public void close() {
    consumer.shutdown();
  }
}
