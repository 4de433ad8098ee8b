import com.alibaba.fastjson.JSONObject;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.apache.rocketmq.client.exception.MQClientException;
import org.apache.rocketmq.client.producer.LocalTransactionState;
import org.apache.rocketmq.client.producer.MessageQueueSelector;
import org.apache.rocketmq.client.producer.SendCallback;
import org.apache.rocketmq.client.producer.SendResult;
import org.apache.rocketmq.client.producer.SendStatus;
import org.apache.rocketmq.client.producer.TransactionListener;
import org.apache.rocketmq.client.producer.TransactionMQProducer;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.common.message.MessageAccessor;
import org.apache.rocketmq.common.message.MessageExt;

final class Producer implements Driver.Client {
  private static final MessageQueueSelector BY_INDEX =
      (queues, message, index) -> queues.get((Integer) index);

  private final TransactionMQProducer producer = new TransactionMQProducer();

  Producer(JSONObject request) throws MQClientException {
    producer.setProducerGroup(request.getString("name"));
    producer.setInstanceName(request.getString("name"));
    producer.setNamesrvAddr(request.getString("nameserver"));
    producer.setVipChannelEnabled(request.getBooleanValue("vip"));
    producer.setSendMsgTimeout(20_000);
    // A retry would hide the failure that caused it.
    producer.setRetryTimesWhenSendFailed(0);
    producer.setRetryTimesWhenSendAsyncFailed(0);
    producer.setTransactionListener(new AlwaysCommit());
    producer.start();
  }

  @Override
  public Object call(String operation, JSONObject request) throws Exception {
    List<Message> messages = new ArrayList<>();
    for (Object fields : request.getJSONArray("messages")) {
      messages.add(message(request.getString("topic"), (JSONObject) fields));
    }
    if (operation.equals("send_batch")) {
      return List.of(receipt(producer.send(messages)));
    }

    Integer queue = request.getInteger("queue");
    List<Pending> results = new ArrayList<>();
    for (Message message : messages) {
      var result = new Pending();
      switch (operation) {
        case "send_sync" -> result.onSuccess(
            queue == null ? producer.send(message) : producer.send(message, BY_INDEX, queue));
        case "send_async" -> producer.send(message, result);
        case "send_transaction" -> result.onSuccess(
            producer.sendMessageInTransaction(message, null));
        case "send_oneway" -> {
          producer.sendOneway(message);
          continue;
        }
        default -> throw new UnsupportedOperationException(operation);
      }
      results.add(result);
    }
    return results.stream().map(result -> receipt(result.join())).toList();
  }

  @Override
  public void close() {
    producer.shutdown();
  }

  private static Message message(String topic, JSONObject fields) {
    byte[] body = fields.getString("body").getBytes(StandardCharsets.UTF_8);
    var message = new Message(topic, fields.getString("tag"), fields.getString("keys"), body);
    // Unlike putUserProperty, this takes the names that ask for a delay or a timer.
    fields
        .getJSONObject("properties")
        .forEach((name, value) -> MessageAccessor.putProperty(message, name, (String) value));
    return message;
  }

  private static Map<String, Object> receipt(SendResult result) {
    if (result.getSendStatus() != SendStatus.SEND_OK) {
      throw new IllegalStateException(result.toString());
    }
    return Map.of("id", result.getMsgId(), "offset", result.getQueueOffset());
  }

  private static final class Pending extends CompletableFuture<SendResult> implements SendCallback {
    @Override
    public void onSuccess(SendResult result) {
      complete(result);
    }

    @Override
    public void onException(Throwable failure) {
      completeExceptionally(failure);
    }
  }

  private static final class AlwaysCommit implements TransactionListener {
    @Override
    public LocalTransactionState executeLocalTransaction(Message message, Object argument) {
      return LocalTransactionState.COMMIT_MESSAGE;
    }

    @Override
    public LocalTransactionState checkLocalTransaction(MessageExt message) {
      return LocalTransactionState.COMMIT_MESSAGE;
    }
  }
}
