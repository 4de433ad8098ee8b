import java.nio.charset.StandardCharsets;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.rocketmq.client.ClientConfig;
import org.apache.rocketmq.client.consumer.DefaultMQPushConsumer;
import org.apache.rocketmq.client.consumer.listener.ConsumeConcurrentlyStatus;
import org.apache.rocketmq.client.consumer.listener.MessageListenerConcurrently;
import org.apache.rocketmq.client.exception.MQClientException;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.client.producer.SendResult;
import org.apache.rocketmq.client.producer.SendStatus;
import org.apache.rocketmq.common.consumer.ConsumeFromWhere;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.common.message.MessageExt;

/**
 * A producer and a push consumer that run until they are killed, with the library's defaults but
 * for the route interval. They print a line for each event, which tools/traffic.py reads. The
 * producer stops when standard input ends.
 */
public final class Traffic {
  private static final int BODY_BYTES = 256;
  private static final int PAUSE_AFTER_FAILURE_MS = 20;

  private final AtomicLong numbers = new AtomicLong();
  private final DefaultMQProducer producer;
  private final String topic;
  private final int pauseMs;
  private volatile boolean stopping;

  private Traffic(String topic, int pauseMs) {
    this.producer = new DefaultMQProducer(topic + "-producers");
    this.topic = topic;
    this.pauseMs = pauseMs;
  }

  public static void main(String[] arguments) throws Exception {
    Thread.setDefaultUncaughtExceptionHandler(
        (thread, failure) -> {
          failure.printStackTrace();
          Runtime.getRuntime().halt(1);
        });
    var traffic = new Traffic(System.getProperty("topic"), Integer.getInteger("pause_ms"));
    configure(traffic.producer, "producer");
    traffic.producer.start();
    traffic.awaitRoute();
    traffic.startConsumer();

    var senders = new Thread[Integer.getInteger("senders")];
    for (int index = 0; index < senders.length; index++) {
      senders[index] = new Thread(traffic::keepSending);
      senders[index].start();
    }
    System.in.readAllBytes();
    traffic.stopping = true;
    for (Thread sender : senders) {
      sender.join();
    }
    report("stopped", "");
  }

  private static void configure(ClientConfig client, String name) {
    client.setInstanceName(name);
    Integer routeIntervalMs = Integer.getInteger("route_interval_ms");
    if (routeIntervalMs != null) {
      client.setPollNameServerInterval(routeIntervalMs);
    }
  }

  private static void report(String event, String details) {
    System.out.println(event + " " + System.currentTimeMillis() + " " + details);
  }

  /** A cold JVM's first request may time out, which a consumer's start would not survive. */
  private void awaitRoute() throws InterruptedException {
    while (true) {
      try {
        producer.fetchPublishMessageQueues(topic);
        return;
      } catch (MQClientException noRoute) {
        Thread.sleep(PAUSE_AFTER_FAILURE_MS);
      }
    }
  }

  private void startConsumer() throws Exception {
    var consumer = new DefaultMQPushConsumer(topic + "-consumers");
    configure(consumer, "consumer");
    consumer.setConsumeFromWhere(ConsumeFromWhere.CONSUME_FROM_FIRST_OFFSET);
    consumer.subscribe(topic, "*");
    MessageListenerConcurrently listener =
        (messages, context) -> {
          for (MessageExt message : messages) {
            String label = new String(message.getBody(), StandardCharsets.UTF_8).strip();
            String place = message.getQueueId() + " " + message.getQueueOffset();
            report("delivered", label + " " + place);
          }
          return ConsumeConcurrentlyStatus.CONSUME_SUCCESS;
        };
    consumer.registerMessageListener(listener);
    consumer.start();
  }

  private void keepSending() {
    try {
      while (!stopping) {
        Thread.sleep(send("java-" + numbers.getAndIncrement()) ? pauseMs : PAUSE_AFTER_FAILURE_MS);
      }
    } catch (InterruptedException interruption) {
      throw new IllegalStateException(interruption);
    }
  }

  private boolean send(String label) {
    byte[] body =
        (label + " ".repeat(BODY_BYTES - label.length())).getBytes(StandardCharsets.UTF_8);
    try {
      SendResult result = producer.send(new Message(topic, body));
      if (result.getSendStatus() == SendStatus.SEND_OK) {
        int queue = result.getMessageQueue().getQueueId();
        report("acknowledged", label + " " + queue + " " + result.getQueueOffset());
        return true;
      }
      report("failed", result.getSendStatus().name());
    } catch (Exception failure) {
      report("failed", failure.getClass().getSimpleName());
    }
    return false;
  }
}
