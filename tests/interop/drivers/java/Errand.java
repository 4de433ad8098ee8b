import java.lang.management.ManagementFactory;
import java.lang.management.ThreadInfo;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.function.BooleanSupplier;

/** Work that ends in a client's shutdown, which in 5.x idles for up to 3 s unless it is hurried. */
final class Errand {
  private Errand() {}

  /** Returns when the work does. It is interrupted once, when `hasDoneEnough` first holds. */
  static void run(Runnable work, BooleanSupplier hasDoneEnough)
      throws ExecutionException, InterruptedException {
    var outcome = new FutureTask<Void>(work, null);
    var worker = new Thread(outcome);
    worker.start();
    boolean interrupted = false;
    for (worker.join(10); worker.isAlive(); worker.join(10)) {
      if (!interrupted && hasDoneEnough.getAsBoolean()) {
        worker.interrupt();
        interrupted = true;
      }
      wakeEventThreadAwaitedBy(worker);
    }
    outcome.get();
  }

  /** That thread sees that it should end only between two polls of its queue. */
  private static void wakeEventThreadAwaitedBy(Thread worker) {
    ThreadInfo state = ManagementFactory.getThreadMXBean().getThreadInfo(worker.getId());
    if (state == null || state.getLockInfo() == null) {
      return;
    }
    var threads = new Thread[2 * Thread.activeCount()];
    int count = Thread.enumerate(threads);
    for (int i = 0; i < count; i++) {
      if (System.identityHashCode(threads[i]) == state.getLockInfo().getIdentityHashCode()
          && threads[i].getName().equals("NettyEventExecutor")) {
        threads[i].interrupt();
      }
    }
  }
}
