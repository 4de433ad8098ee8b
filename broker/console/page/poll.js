// Repeats a task: one run at a time, and none while the tab is hidden.

/** @param {number} ms */
const sleep = (ms) => new Promise((wake) => setTimeout(wake, ms));

async function untilVisible() {
  while (document.hidden) {
    await new Promise((wake) =>
      document.addEventListener("visibilitychange", wake, { once: true }),
    );
  }
}

/**
 * Returns a function that starts the polling, and abandons whatever it started before.
 * @param {number} pauseMs The least time between runs. A slow run earns as long a pause.
 * @param {(signal: AbortSignal) => Promise<boolean>} task Tells whether to go on.
 */
export function poller(pauseMs, task) {
  let polling = new AbortController();
  return async (delayMs = 0) => {
    polling.abort();
    polling = new AbortController();
    const { signal } = polling;
    for (;;) {
      await sleep(delayMs);
      await untilVisible();
      const started = performance.now();
      if (signal.aborted || !(await task(signal))) return;
      delayMs = Math.max(pauseMs, performance.now() - started);
    }
  };
}
