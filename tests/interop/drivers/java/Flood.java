import java.util.Random;
import java.util.concurrent.atomic.LongAdder;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.client.producer.SendStatus;
import org.apache.rocketmq.common.message.Message;

/**
 * A producer with the library's defaults, whose threads each send 1 KiB and wait for the answer. For
 * each byte of standard input it prints how many sends have succeeded, and how many have failed.
 */
public final class Flood {
  private static final int THREADS = 64;

  public static void main(String[] arguments) throws Exception {
    var producer = new DefaultMQProducer("ramjet-flood");
    producer.start();
    var body = new byte[1024];
    new Random(1).nextBytes(body);
    var succeeded = new LongAdder();
    var failed = new LongAdder();
    Runnable keepSending =
        () -> {
          while (true) {
            try {
              var status = producer.send(new Message(arguments[0], "TagA", body)).getSendStatus();
              (status == SendStatus.SEND_OK ? succeeded : failed).increment();
            } catch (Exception failure) {
              failed.increment();
            }
          }
        };
    for (int index = 0; index < THREADS; index++) {
      new Thread(keepSending).start();
    }
    while (System.in.read() >= 0) {
      System.out.println("counts " + succeeded.sum() + " " + failed.sum());
    }
    Runtime.getRuntime().halt(0);
  }
}
