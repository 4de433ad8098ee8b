import com.alibaba.fastjson.JSONObject;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.rocketmq.client.producer.LocalTransactionState;
import org.apache.rocketmq.client.producer.TransactionListener;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.common.message.MessageExt;
import org.apache.rocketmq.tools.admin.DefaultMQAdminExt;

/** Gives the verdicts that it is told to, and records the broker's checks. */
final class Transactions implements TransactionListener {
  private final List<Map<String, Object>> checks = new CopyOnWriteArrayList<>();
  private final AtomicReference<LocalTransactionState> nextAnswer =
      new AtomicReference<>(LocalTransactionState.UNKNOW);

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

  void answerNextCheck(LocalTransactionState verdict) {
    nextAnswer.set(verdict);
  }

  List<Map<String, Object>> checks() {
    return List.copyOf(checks);
  }

  @Override
  public LocalTransactionState executeLocalTransaction(Message message, Object verdict) {
    return (LocalTransactionState) verdict;
  }

  @Override
  public LocalTransactionState checkLocalTransaction(MessageExt half) {
    LocalTransactionState answer = nextAnswer.getAndSet(LocalTransactionState.UNKNOW);
    checks.add(Map.of("half", Deliveries.describe(half), "at_ms", System.currentTimeMillis()));
    return answer;
  }
}
