import com.alibaba.fastjson.JSON;
import com.alibaba.fastjson.JSONObject;
import java.io.BufferedReader;
import java.io.ByteArrayOutputStream;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.lang.reflect.Field;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.rocketmq.remoting.RPCHook;
import org.apache.rocketmq.tools.command.MQAdminStartup;

/** Drives the Java client, 4.9 or 5.x, as described in ../../driver.py. */
public final class Driver {
  /** A producer or consumer that has been started. */
  interface Client {
    Object call(String operation, JSONObject request) throws Exception;

    void close();
  }

  private final Map<String, Client> clients = new HashMap<>();

  public static void main(String[] arguments) throws Exception {
    var requests = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    var replies = new PrintStream(System.out, true, StandardCharsets.UTF_8);
    System.setOut(System.err);

    var driver = new Driver();
    for (String line; (line = requests.readLine()) != null; ) {
      var reply = new JSONObject();
      try {
        reply.put("result", driver.handle(JSON.parseObject(line)));
      } catch (Exception failure) {
        failure.printStackTrace();
        reply.put("error", describe(failure));
      }
      replies.println(reply.toJSONString());
    }
    Runtime.getRuntime().halt(0);
  }

  private Object handle(JSONObject request) throws Exception {
    String operation = request.getString("operation");
    String name = request.getString("name");
    switch (operation) {
      case "producer" -> clients.put(name, new Producer(request));
      case "push_consumer" -> clients.put(name, new PushConsumer(request));
      case "pull_consumer" -> clients.put(name, new PullConsumer(request));
      case "lite_pull_consumer" -> clients.put(name, new LitePullConsumer(request));
      case "admin" -> clients.put(name, new Admin(request));
      case "close" -> Errand.run(clients.remove(name)::close, () -> false);
      case "mqadmin" -> {
        String[] arguments = request.getJSONArray("arguments").toArray(new String[0]);
        return mqadmin(arguments, request.getIntValue("lines"), Credentials.of(request));
      }
      default -> {
        return clients.get(name).call(operation, request);
      }
    }
    return null;
  }

  /**
   * Returns all that the command prints, which is the only sign of its failure. Unless `lines` is
   * 0, the command is interrupted once it has printed that many.
   */
  private static String mqadmin(String[] arguments, int lines, RPCHook signer) throws Exception {
    // Each run adds every subcommand to a static list again, and a used one keeps its connection.
    for (Field field : MQAdminStartup.class.getDeclaredFields()) {
      if (field.getType() == List.class) {
        field.setAccessible(true);
        ((List<?>) field.get(null)).clear();
      }
    }
    var output = new ByteArrayOutputStream();
    PrintStream log = System.err;
    System.setOut(new PrintStream(output, true, StandardCharsets.UTF_8));
    System.setErr(System.out);
    try {
      Errand.run(
          () -> MQAdminStartup.main0(arguments, signer),
          () -> lines > 0 && output.toString(StandardCharsets.UTF_8).split("\n", -1).length > lines);
    } finally {
      System.setOut(log);
      System.setErr(log);
    }
    return output.toString(StandardCharsets.UTF_8);
  }

  private static String describe(Throwable failure) {
    Throwable cause = failure.getCause();
    return cause == null ? failure.toString() : failure + "\ncaused by " + describe(cause);
  }
}
