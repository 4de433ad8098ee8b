import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.apache.rocketmq.client.apis.ClientException;
import org.apache.rocketmq.client.apis.consumer.SimpleConsumer;
import org.apache.rocketmq.client.apis.message.MessageView;

/** A simple consumer. */
final class Receiver implements Driver.Client {
  private final SimpleConsumer consumer;
  private final Map<String, MessageView> latest = new HashMap<>();
  private CompletableFuture<List<MessageView>> pending;

  Receiver(Driver.Request request) throws ClientException {
    consumer =
        Driver.PROVIDER
            .newSimpleConsumerBuilder()
            .setClientConfiguration(request.configuration())
            .setConsumerGroup(request.group)
            .setSubscriptionExpressions(request.subscription())
            .setAwaitDuration(Duration.ofSeconds(20))
            .build();
  }

  @Override
  public Object call(Driver.Request request) throws ClientException {
    var invisible = Duration.ofSeconds(request.seconds);
    switch (request.operation) {
      case "poll" -> {
        return poll(request.most, invisible);
      }
      case "ack" -> consumer.ack(latest.get(request.id));
      case "change" -> consumer.changeInvisibleDuration(latest.get(request.id), invisible);
      default -> throw new UnsupportedOperationException(request.operation);
    }
    return null;
  }

  private List<Map<String, Object>> poll(int most, Duration invisible) {
    if (pending == null) {
      pending = consumer.receiveAsync(most, invisible);
    }
    if (!pending.isDone()) {
      return List.of();
    }
    var done = pending;
    pending = null;
    done.join().forEach(message -> latest.put(message.getMessageId().toString(), message));
    return done.join().stream().map(Driver::describe).toList();
  }
}
