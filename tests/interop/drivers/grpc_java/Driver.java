import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import org.apache.rocketmq.client.apis.ClientConfiguration;
import org.apache.rocketmq.client.apis.ClientServiceProvider;
import org.apache.rocketmq.client.apis.consumer.FilterExpression;
import org.apache.rocketmq.client.apis.consumer.FilterExpressionType;
import org.apache.rocketmq.client.apis.message.MessageView;
import org.apache.rocketmq.shaded.com.google.gson.Gson;

/** Drives the gRPC client for Java, as described in ../../driver.py and ../../proxy.py. */
public final class Driver {
  static final ClientServiceProvider PROVIDER = ClientServiceProvider.loadService();

  interface Client {
    Object call(Request request) throws Exception;
  }

  /** The fields of every operation. */
  static final class Request {
    String operation, name, endpoint, topic, group, tags, sql;
    String body, tag, keys, message_group, verdict, id;
    Map<String, String> properties;
    Long due_ms;
    int failures, most, seconds;

    ClientConfiguration configuration() {
      return ClientConfiguration.newBuilder()
          .setEndpoints(endpoint)
          .enableSsl(false)
          .setRequestTimeout(Duration.ofSeconds(60))
          .build();
    }

    Map<String, FilterExpression> subscription() {
      var type = sql == null ? FilterExpressionType.TAG : FilterExpressionType.SQL92;
      return Map.of(topic, new FilterExpression(sql == null ? tags : sql, type));
    }
  }

  private final Map<String, Client> clients = new HashMap<>();

  public static void main(String[] arguments) throws Exception {
    var requests = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    var replies = new PrintStream(System.out, true, StandardCharsets.UTF_8);
    System.setOut(System.err);

    var driver = new Driver();
    var json = new Gson();
    for (String line; (line = requests.readLine()) != null; ) {
      var reply = new HashMap<String, Object>();
      try {
        reply.put("result", driver.handle(json.fromJson(line, Request.class)));
      } catch (Exception failure) {
        failure.printStackTrace();
        reply.put("error", failure + ", caused by " + failure.getCause());
      }
      replies.println(json.toJson(reply));
    }
    Runtime.getRuntime().halt(0);
  }

  static Map<String, Object> describe(MessageView message) {
    return Map.of(
        "id", message.getMessageId().toString(),
        "topic", message.getTopic(),
        "body", StandardCharsets.UTF_8.decode(message.getBody()).toString(),
        "tag", message.getTag().orElse(""),
        "keys", message.getKeys(),
        "properties", message.getProperties(),
        "message_group", message.getMessageGroup().orElse(""),
        "attempt", message.getDeliveryAttempt(),
        "at_ms", System.currentTimeMillis());
  }

  private Object handle(Request request) throws Exception {
    switch (request.operation) {
      case "producer" -> clients.put(request.name, new Sender(request));
      case "simple_consumer" -> clients.put(request.name, new Receiver(request));
      case "push_consumer" -> clients.put(request.name, new Listener(request));
      default -> {
        return clients.get(request.name).call(request);
      }
    }
    return null;
  }
}
