import com.alibaba.fastjson.JSONObject;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.rocketmq.client.consumer.DefaultMQPushConsumer;
import org.apache.rocketmq.client.consumer.MessageSelector;
import org.apache.rocketmq.client.consumer.listener.ConsumeConcurrentlyStatus;
import org.apache.rocketmq.client.consumer.listener.ConsumeOrderlyStatus;
import org.apache.rocketmq.client.consumer.listener.MessageListenerConcurrently;
import org.apache.rocketmq.client.consumer.listener.MessageListenerOrderly;
import org.apache.rocketmq.client.consumer.rebalance.AllocateMessageQueueAveragely;
import org.apache.rocketmq.client.exception.MQClientException;
import org.apache.rocketmq.common.consumer.ConsumeFromWhere;
import org.apache.rocketmq.common.message.MessageExt;
import org.apache.rocketmq.common.message.MessageQueue;

final class PushConsumer implements Driver.Client {
  private final DefaultMQPushConsumer consumer;
  private final String topic;
  private final List<Map<String, Object>> received = new CopyOnWriteArrayList<>();
  private final AtomicInteger failuresLeft;
  private final Producer replier;

  PushConsumer(JSONObject request) throws MQClientException, ReflectiveOperationException {
    topic = request.getString("topic");
    failuresLeft = new AtomicInteger(request.getIntValue("failures"));
    replier = request.getBooleanValue("replies") ? startReplier(request) : null;
    boolean trace = request.getBooleanValue("trace");
    consumer =
        new DefaultMQPushConsumer(
            request.getString("group"),
            Credentials.of(request),
            new AllocateMessageQueueAveragely(),
            trace,
            null);
    consumer.setUseTLS(request.getBooleanValue("tls"));
    consumer.setMaxReconsumeTimes(request.getIntValue("max_retries"));
    consumer.setSuspendCurrentQueueTimeMillis(50);
    consumer.setInstanceName(request.getString("name"));
    consumer.setNamesrvAddr(request.getString("nameserver"));
    consumer.setConsumeFromWhere(ConsumeFromWhere.CONSUME_FROM_FIRST_OFFSET);
    consumer.setAwaitTerminationMillisWhenShutdown(10_000);
    // A 5.5.0 consumer that is told its subscription is stale waits for its next heartbeat.
    consumer.setHeartbeatBrokerInterval(2_000);
    String sql = request.getString("sql");
    if (sql == null) {
      consumer.subscribe(topic, request.getString("tags"));
    } else {
      consumer.subscribe(topic, MessageSelector.bySql(sql));
    }
    if (request.getBooleanValue("broadcast")) {
      // The enum is in another package in each release, so it cannot be imported.
      consumer.setMessageModel(
          Enum.valueOf(consumer.getMessageModel().getDeclaringClass(), "BROADCASTING"));
    }
    if (request.getBooleanValue("pop")) {
      leaveRebalanceToBroker();
    }
    if (request.getBooleanValue("orderly")) {
      MessageListenerOrderly listener =
          (messages, context) ->
              consume(messages)
                  ? ConsumeOrderlyStatus.SUCCESS
                  : ConsumeOrderlyStatus.SUSPEND_CURRENT_QUEUE_A_MOMENT;
      consumer.registerMessageListener(listener);
    } else {
      MessageListenerConcurrently listener =
          (messages, context) ->
              consume(messages)
                  ? ConsumeConcurrentlyStatus.CONSUME_SUCCESS
                  : ConsumeConcurrentlyStatus.RECONSUME_LATER;
      consumer.registerMessageListener(listener);
    }
    try {
      consumer.start();
    } catch (MQClientException refusal) {
      consumer.shutdown();
      throw refusal;
    }
  }

  @Override
  public Object call(String operation, JSONObject request) {
    return switch (operation) {
      case "received" -> List.copyOf(received);
      case "queues" -> queues();
      default -> throw new UnsupportedOperationException(operation);
    };
  }

  @Override
  public void close() {
    consumer.shutdown();
    if (replier != null) {
      replier.close();
    }
  }

  /** By reflection, since 4.9 has neither method. */
  @SuppressWarnings("deprecation") // Nothing else shortens the back-off, which starts at 10 s.
  private void leaveRebalanceToBroker() throws ReflectiveOperationException {
    consumer.getClass().getMethod("setClientRebalance", boolean.class).invoke(consumer, false);
    Object inner = consumer.getDefaultMQPushConsumerImpl();
    var backOffSeconds = inner.getClass().getDeclaredMethod("getPopDelayLevel");
    backOffSeconds.setAccessible(true);
    Arrays.fill((int[]) backOffSeconds.invoke(inner), 1);
  }

  /** Under the consumer's name, it would impose its own heartbeat interval on both. */
  private static Producer startReplier(JSONObject request) throws MQClientException {
    var own = new JSONObject(new HashMap<>(request));
    own.put("name", request.getString("name") + "-replier");
    return new Producer(own);
  }

  /** A request counts as received once the broker has acknowledged its reply. */
  private boolean consume(List<MessageExt> messages) {
    if (replier != null) {
      messages.forEach(replier::replyTo);
    }
    received.addAll(Deliveries.of(messages));
    return failuresLeft.getAndDecrement() <= 0;
  }

  @SuppressWarnings("deprecation") // Nothing else tells which queues a member has been dealt.
  private List<Integer> queues() {
    var table = consumer.getDefaultMQPushConsumerImpl().getRebalanceImpl().getProcessQueueTable();
    return table.keySet().stream()
        .filter(queue -> queue.getTopic().equals(topic))
        .map(MessageQueue::getQueueId)
        .toList();
  }
}
