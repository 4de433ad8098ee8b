import com.alibaba.fastjson.JSONObject;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.apache.rocketmq.client.consumer.PullCallback;
import org.apache.rocketmq.client.consumer.PullResult;
import org.apache.rocketmq.client.exception.MQClientException;
import org.apache.rocketmq.common.message.MessageQueue;

/** The plain pull consumer: deprecated, but still in use, and each call is one request. */
@SuppressWarnings("deprecation")
final class PullConsumer implements Driver.Client {
  private static final int MAX_MESSAGES = 32;

  private final org.apache.rocketmq.client.consumer.DefaultMQPullConsumer consumer;
  private final String topic;
  private final String brokerName;
  private LongPoll longPoll;

  PullConsumer(JSONObject request) throws MQClientException {
    topic = request.getString("topic");
    brokerName = request.getString("broker_name");
    consumer =
        new org.apache.rocketmq.client.consumer.DefaultMQPullConsumer(
            request.getString("group"), Credentials.of(request));
    consumer.setInstanceName(request.getString("name"));
    consumer.setNamesrvAddr(request.getString("nameserver"));
    consumer.setVipChannelEnabled(request.getBooleanValue("vip"));
    // Longer than a scenario waits, so that only a wake-up can end a long poll in time.
    consumer.setBrokerSuspendMaxTimeMillis(100_000);
    consumer.setConsumerTimeoutMillisWhenSuspend(110_000);
    consumer.start();
  }

  @Override
  public Object call(String operation, JSONObject request) throws Exception {
    var queue = new MessageQueue(topic, brokerName, request.getIntValue("queue"));
    String tags = request.getString("tags");
    long offset = request.getLongValue("offset");
    var locks = consumer.getDefaultMQPullConsumerImpl().getRebalanceImpl();
    return switch (operation) {
      case "pull" -> describe(consumer.pull(queue, tags, offset, MAX_MESSAGES));
      case "start_long_poll" -> {
        longPoll = new LongPoll();
        consumer.pullBlockIfNotFound(queue, tags, offset, MAX_MESSAGES, longPoll);
        yield null;
      }
      case "long_poll_result" -> longPoll.isDone() ? describe(longPoll.join()) : null;
      case "min_offset" -> consumer.minOffset(queue);
      case "max_offset" -> consumer.maxOffset(queue);
      case "offset_at" -> consumer.searchOffset(queue, request.getLongValue("time_ms"));
      case "committed_offset" -> consumer.fetchConsumeOffset(queue, true);
      case "commit" -> {
        consumer.getOffsetStore().updateConsumeOffsetToBroker(queue, offset, false);
        yield null;
      }
      case "lock" -> {
        consumer.maxOffset(queue); // Locking alone does not look up the broker's address.
        yield locks.lock(queue);
      }
      case "unlock" -> {
        locks.unlock(queue, false);
        yield null;
      }
      default -> throw new UnsupportedOperationException(operation);
    };
  }

  @Override
  public void close() {
    consumer.shutdown();
  }

  private static Map<String, Object> describe(PullResult result) {
    return Map.of(
        "status", result.getPullStatus().name(),
        "next_offset", result.getNextBeginOffset(),
        "min_offset", result.getMinOffset(),
        "max_offset", result.getMaxOffset(),
        "deliveries", Deliveries.of(result.getMsgFoundList()));
  }

  private static final class LongPoll extends CompletableFuture<PullResult>
      implements PullCallback {
    @Override
    public void onSuccess(PullResult result) {
      complete(result);
    }

    @Override
    public void onException(Throwable failure) {
      completeExceptionally(failure);
    }
  }
}
