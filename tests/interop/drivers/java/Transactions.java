import com.alibaba.fastjson.JSONObject;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.rocketmq.client.exception.MQClientException;
import org.apache.rocketmq.client.producer.LocalTransactionState;
import org.apache.rocketmq.client.producer.TransactionListener;
import org.apache.rocketmq.client.producer.TransactionMQProducer;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.common.message.MessageExt;
import org.apache.rocketmq.tools.admin.DefaultMQAdminExt;

/** Gives the verdicts that it is told to, and records the broker's checks. */
final class Transactions implements TransactionListener {
  private final List<Map<String, Object>> checks = new CopyOnWriteArrayList<>();
  private final AtomicReference<LocalTransactionState> nextAnswer =
      new AtomicReference<>(LocalTransactionState.UNKNOW);
  private final CompletableFuture<Void> begun = new CompletableFuture<>();
  private final CompletableFuture<LocalTransactionState> lateVerdict = new CompletableFuture<>();

  /** Has a discarded half checked again, for which mqadmin has no command. */
  static boolean resume(JSONObject request, String nameserver) throws Exception {
    var admin = new DefaultMQAdminExt();
    admin.setInstanceName(request.getString("name") + "-admin");
    admin.setNamesrvAddr(nameserver);
    admin.start();
    try {
      return admin.resumeCheckHalfMessage(request.getString("topic"), request.getString("id"));
    } finally {
      admin.shutdown();
    }
  }

  /** Sends a half whose local transaction lasts until end(). A producer can do that once. */
  void begin(TransactionMQProducer producer, Message message) {
    Runnable send =
        () -> {
          try {
            producer.sendMessageInTransaction(message, null);
          } catch (MQClientException failure) {
            begun.completeExceptionally(failure);
          }
        };
    var sender = new Thread(send);
    sender.setDaemon(true);
    sender.start();
    begun.join();
  }

  void end(LocalTransactionState verdict) {
    lateVerdict.complete(verdict);
  }

  void answerNextCheck(LocalTransactionState verdict) {
    nextAnswer.set(verdict);
  }

  List<Map<String, Object>> checks() {
    return List.copyOf(checks);
  }

  @Override
  public LocalTransactionState executeLocalTransaction(Message message, Object verdict) {
    if (verdict != null) {
      return (LocalTransactionState) verdict;
    }
    begun.complete(null);
    return lateVerdict.join();
  }

  @Override
  public LocalTransactionState checkLocalTransaction(MessageExt half) {
    LocalTransactionState answer = nextAnswer.getAndSet(LocalTransactionState.UNKNOW);
    checks.add(Map.of("half", Deliveries.describe(half), "at_ms", System.currentTimeMillis()));
    return answer;
  }
}
