"""How the shared broker is set up: every feature on, and every wait short."""

# RocketMQ has no unit below a second. The first retry waits at level 3.
DELAY_SECONDS = {1: 1, 2: 1, 3: 1, 4: 2, 5: 3}
MAX_TIMER_DELAY_SECONDS = 3600
CHECK_LIMIT = 5

BROKER_CONF = {
    "messageDelayLevel": " ".join(f"{seconds}s" for seconds in DELAY_SECONDS.values()),
    "timerMaxDelaySec": MAX_TIMER_DELAY_SECONDS,
    "recallMessageEnable": "true",
    "transactionTimeOut": 500,
    "transactionCheckInterval": 1000,
    "transactionCheckMax": CHECK_LIMIT,
    "enablePropertyFilter": "true",
    "traceTopicEnable": "true",
}
