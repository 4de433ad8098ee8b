import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import org.apache.rocketmq.client.apis.ClientException;
import org.apache.rocketmq.client.apis.message.Message;
import org.apache.rocketmq.client.apis.message.MessageView;
import org.apache.rocketmq.client.apis.producer.Producer;
import org.apache.rocketmq.client.apis.producer.TransactionResolution;

/** A producer. */
final class Sender implements Driver.Client {
  private final Producer producer;
  private final String topic;
  private final List<Map<String, Object>> checks = new CopyOnWriteArrayList<>();
  private final Map<String, TransactionResolution> answers = new ConcurrentHashMap<>();

  Sender(Driver.Request request) throws ClientException {
    topic = request.topic;
    producer =
        Driver.PROVIDER
            .newProducerBuilder()
            .setClientConfiguration(request.configuration())
            .setTopics(topic)
            .setTransactionChecker(this::check)
            .build();
  }

  @Override
  public Object call(Driver.Request request) throws ClientException {
    return switch (request.operation) {
      case "send" -> producer.send(message(request)).getMessageId().toString();
      case "send_transaction" -> sendInTransaction(request);
      case "answer_checks" ->
          answers.put(request.id, TransactionResolution.valueOf(request.verdict));
      case "checks" -> List.copyOf(checks);
      default -> throw new UnsupportedOperationException(request.operation);
    };
  }

  private String sendInTransaction(Driver.Request request) throws ClientException {
    var transaction = producer.beginTransaction();
    String id = producer.send(message(request), transaction).getMessageId().toString();
    if ("COMMIT".equals(request.verdict)) {
      transaction.commit();
    } else if ("ROLLBACK".equals(request.verdict)) {
      transaction.rollback();
    }
    return id;
  }

  private TransactionResolution check(MessageView half) {
    checks.add(Driver.describe(half));
    return answers.getOrDefault(half.getMessageId().toString(), TransactionResolution.UNKNOWN);
  }

  private Message message(Driver.Request request) {
    var message =
        Driver.PROVIDER
            .newMessageBuilder()
            .setTopic(topic)
            .setBody(request.body.getBytes(StandardCharsets.UTF_8))
            .setTag(request.tag)
            .setKeys(request.keys.split(" "));
    request.properties.forEach(message::addProperty);
    if (request.message_group != null) {
      message.setMessageGroup(request.message_group);
    }
    if (request.due_ms != null) {
      message.setDeliveryTimestamp(request.due_ms);
    }
    return message.build();
  }
}
