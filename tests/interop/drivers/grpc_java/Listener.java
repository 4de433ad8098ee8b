import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.rocketmq.client.apis.ClientException;
import org.apache.rocketmq.client.apis.consumer.ConsumeResult;
import org.apache.rocketmq.client.apis.message.MessageView;

/** A push consumer. */
final class Listener implements Driver.Client {
  private final List<Map<String, Object>> received = new CopyOnWriteArrayList<>();
  private final AtomicInteger failuresLeft;

  Listener(Driver.Request request) throws ClientException {
    failuresLeft = new AtomicInteger(request.failures);
    Driver.PROVIDER
        .newPushConsumerBuilder()
        .setClientConfiguration(request.configuration())
        .setConsumerGroup(request.group)
        .setSubscriptionExpressions(request.subscription())
        .setMessageListener(this::consume)
        .build();
  }

  @Override
  public Object call(Driver.Request request) {
    if (!request.operation.equals("received")) {
      throw new UnsupportedOperationException(request.operation);
    }
    return List.copyOf(received);
  }

  private ConsumeResult consume(MessageView message) {
    received.add(Driver.describe(message));
    return failuresLeft.getAndDecrement() > 0 ? ConsumeResult.FAILURE : ConsumeResult.SUCCESS;
  }
}
