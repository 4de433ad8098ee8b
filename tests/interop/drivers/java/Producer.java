import com.alibaba.fastjson.JSON;
import com.alibaba.fastjson.JSONObject;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import org.apache.rocketmq.client.consumer.store.ReadOffsetType;
import org.apache.rocketmq.client.consumer.store.RemoteBrokerOffsetStore;
import org.apache.rocketmq.client.exception.MQClientException;
import org.apache.rocketmq.client.impl.MQClientManager;
import org.apache.rocketmq.client.producer.LocalTransactionState;
import org.apache.rocketmq.client.producer.MessageQueueSelector;
import org.apache.rocketmq.client.producer.SendCallback;
import org.apache.rocketmq.client.producer.SendResult;
import org.apache.rocketmq.client.producer.SendStatus;
import org.apache.rocketmq.client.producer.TransactionMQProducer;
import org.apache.rocketmq.client.utils.MessageUtil;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.common.message.MessageAccessor;
import org.apache.rocketmq.common.message.MessageQueue;

final class Producer implements Driver.Client {
  private static final MessageQueueSelector BY_INDEX =
      (queues, message, index) -> queues.get((Integer) index);
  private static final int TIMEOUT_MS = 20_000;

  private final TransactionMQProducer producer;
  private final Transactions transactions = new Transactions();

  @SuppressWarnings("deprecation") // The only constructor with tracing that 4.9 has.
  Producer(JSONObject request) throws MQClientException {
    boolean trace = request.getBooleanValue("trace");
    String group = request.getString("group");
    producer = new TransactionMQProducer(null, group, Credentials.of(request), trace, null);
    producer.setUseTLS(request.getBooleanValue("tls"));
    producer.setInstanceName(request.getString("name"));
    producer.setNamesrvAddr(request.getString("nameserver"));
    producer.setVipChannelEnabled(request.getBooleanValue("vip"));
    producer.setSendMsgTimeout(TIMEOUT_MS);
    // A retry would hide the failure that caused it.
    producer.setRetryTimesWhenSendFailed(0);
    producer.setRetryTimesWhenSendAsyncFailed(0);
    producer.setTransactionListener(transactions);
    producer.start();
  }

  @Override
  public Object call(String operation, JSONObject request) throws Exception {
    String topic = request.getString("topic");
    var instance = MQClientManager.getInstance().getOrCreateMQClientInstance(producer);
    switch (operation) {
      case "announce" -> {
        instance.updateTopicRouteInfoFromNameServer(topic);
        instance.sendHeartbeatToAllBrokerWithLock();
        return null;
      }
      case "queue_count" -> {
        try {
          return producer.fetchPublishMessageQueues(topic).size();
        } catch (MQClientException noRoute) {
          return 0;
        }
      }
      case "answer_next_check" -> {
        transactions.answerNextCheck(verdict(request));
        return null;
      }
      case "begin_transaction" -> {
        transactions.begin(producer, message(topic, request.getJSONObject("message")));
        return null;
      }
      case "end_transaction" -> {
        transactions.end(verdict(request));
        return null;
      }
      case "checks" -> {
        return transactions.checks();
      }
      case "resume_checks" -> {
        return Transactions.resume(request, producer.getNamesrvAddr());
      }
      case "committed_offset" -> {
        var queue = new MessageQueue(topic, request.getString("broker_name"), 0);
        return new RemoteBrokerOffsetStore(instance, request.getString("group"))
            .readOffset(queue, ReadOffsetType.READ_FROM_STORE);
      }
      case "recall" -> {
        // 4.9 lacks the method, and this file is compiled against both releases.
        var recall = producer.getClass().getMethod("recallMessage", String.class, String.class);
        return recall.invoke(producer, topic, request.getString("handle"));
      }
      case "find_by_key", "find_by_unique_key", "find_by_offset_id" -> {
        return Deliveries.of(Queries.find(instance.getMQAdminImpl(), operation, request));
      }
      default -> {
        return send(operation, request);
      }
    }
  }

  private Object send(String operation, JSONObject request) throws Exception {
    List<Message> messages = new ArrayList<>();
    for (Object fields : request.getJSONArray("messages")) {
      messages.add(message(request.getString("topic"), (JSONObject) fields));
    }
    if (operation.equals("send_batch")) {
      return List.of(receipt(producer.send(messages)));
    }
    if (operation.equals("request")) {
      byte[] reply = producer.request(messages.get(0), TIMEOUT_MS).getBody();
      return new String(reply, StandardCharsets.UTF_8);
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
            producer.sendMessageInTransaction(message, verdict(request)));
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

  /** Answers a request with "re: " and its body. */
  void replyTo(Message request) {
    String body = "re: " + new String(request.getBody(), StandardCharsets.UTF_8);
    try {
      producer.send(MessageUtil.createReplyMessage(request, body.getBytes(StandardCharsets.UTF_8)));
    } catch (Exception failure) {
      throw new IllegalStateException(failure);
    }
  }

  private static LocalTransactionState verdict(JSONObject request) {
    return LocalTransactionState.valueOf(request.getString("verdict"));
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
    // Only 5.x has a getter for the handle.
    String handle = ((JSONObject) JSON.toJSON(result)).getString("recallHandle");
    return Map.of(
        "id", result.getMsgId(),
        "offset", result.getQueueOffset(),
        "offset_id", Objects.toString(result.getOffsetMsgId(), ""),
        "recall_handle", Objects.toString(handle, ""));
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
}
