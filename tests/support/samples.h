#pragma once

#include <string>
#include <string_view>
#include <vector>

// Inputs whose meaning the tests check, and from which the fuzzers start.

namespace ramjet::test {

inline constexpr std::string_view java_send =
    R"({"code":310,"extFields":{"a":"producers","b":"orders","c":"TBW102","d":"4","e":"3",)"
    R"("f":"0","g":"1700000000123","h":"7","i":"UNIQ_KEY\u00017F0000010001\u0002WAIT\u0001true)"
    R"(\u0002TAGS\u0001paid\u0002","j":"0","k":"false","m":"false","n":"broker-a"},"flag":0,)"
    R"("language":"JAVA","opaque":42,"serializeTypeCurrentRPC":"JSON","version":513})";

inline constexpr std::string_view dialect_send =
    "{ \"version\" : 63, \"language\":1, \"remark\":null, \"code\":10, \"flag\":2, \"later\":"
    "[1,{\"a\":[]},\"}\"], \"extFields\":{\"topic\":\"t\",\"queueId\":2,\"batch\":\"1\","
    "\"maxReconsumeTimes\":\"\",\"flag\":null,\"unitMode\":false,\"properties\":\"A\1b\2\"}}\n";

inline constexpr std::string_view java_heartbeat =
    R"({"clientID":"10.0.0.1@1","consumerDataSet":[{"consumeFromWhere":)"
    R"("CONSUME_FROM_FIRST_OFFSET","consumeType":"CONSUME_ACTIVELY","groupName":"g",)"
    R"("messageModel":"BROADCASTING","subscriptionDataSet":[{"classFilterMode":false,)"
    R"("codeSet":[97,98],"expressionType":"TAG","subString":"a || b","subVersion":1700000000000,)"
    R"("tagsSet":["a","b"],"topic":"t"}],"unitMode":false}],"heartbeatFingerprint":0,)"
    R"("producerDataSet":[{"groupName":"p"}],"withoutSub":false})";

inline constexpr std::string_view cpp_heartbeat =
    R"({"clientID":"10.0.0.1@1","consumerDataSet":[{"consumeFromWhere":4,"consumeType":0,)"
    R"("groupName":"g","messageModel":0,"subscriptionDataSet":[{"subString":"a || b",)"
    R"("subVersion":"1700000000000","topic":"t"}]}],"producerDataSet":[{"groupName":"p"}]})"
    "\n";

inline constexpr std::string_view go_heartbeat =
    R"({"clientID":"c","producerDataSet":null,"consumerDataSet":[{"groupName":"g",)"
    R"("messageModel":"BroadCasting","consumeFromWhere":"UNKNOWN","subscriptionDataSet":[)"
    R"({"topic":"t","subString":"a\"b","tagsSet":["a"b"],"codeSet":["1"],"subVersion":5,)"
    R"("expressionType":""}]}]})";

inline constexpr std::string_view basic_conf = R"(
brokerIP1 = 10.0.0.5
listenPort = 20911
bindAddress = ::1
brokerClusterName = east.1
brokerName = b
brokerId = 0
brokerRole = ASYNC_MASTER
aclEnable = False
namesrvAddr = a:1;b:2
brokerPermission = 4
flushDiskType = SYNC_FLUSH
flushIntervalCommitLog = 250
mappedFileSizeCommitLog = 1048576
storePathCommitLog = /srv/./mq/commitlog/
storePathRootDir = /srv/mq
)";

inline constexpr std::string_view features_conf = R"(
timerMaxDelaySec = 60
timerPrecisionMs = 200
recallMessageEnable = false
rejectTransactionMessage = true
transactionTimeOut = 100
transactionCheckInterval = 200
transactionCheckMax = 3
enablePropertyFilter = false
useServerSideResetOffset = false
traceTopicEnable = true
storeReplyMessageEnable = false
messageIndexEnable = false
)";

inline constexpr std::string_view retention_conf = R"(
fileReservedTime = 48
deleteWhen = 16;04;09
cleanFileForciblyEnable = false
cleanResourceInterval = 250
mappedFileSizeConsumeQueue = 300000
)";

inline constexpr std::string_view slave_conf = R"(
brokerId = 2
brokerRole = SLAVE
haListenPort = 20000
haMasterAddress = 10.0.0.1:10912
inSyncReplicas = 3
slaveTimeout = 750
)";

inline constexpr std::string_view odd_properties =
    "# comment \\\n ! comment\n\na=1\rb : 2 = 3\r\nc 4\nd\ne\\ \\=f=\\\\\n"
    "g=one,\\\n   #two\nh=\\u00e9\\ud83d\\ude00\\:\\tx\ni=end\\";

inline const std::vector<std::string> true_comparisons = {"n = 5",
                                                          "n = 5.0",
                                                          "n = '5'",
                                                          "5 >= n",
                                                          "n > -1",
                                                          "n < 5000000000L",
                                                          "plus = 5",
                                                          "real > 1.",
                                                          "real = 15e-1",
                                                          "padded = 2.5",
                                                          "n < ten",
                                                          "wide > 4000000000",
                                                          "yes = TRUE",
                                                          "word = FALSE",
                                                          "n BETWEEN 5 AND ten",
                                                          "n NOT BETWEEN 7 AND 6"};

inline const std::vector<std::string> true_of_strings{
    "word = 'it''s'",      "word IN ('z', 'it''s', 'a')", "word NOT IN ('it')",
    "word CONTAINS 't'''", "word STARTSWITH 'it'",        "word NOT ENDSWITH 'it'"};

inline const std::vector<std::string> true_of_nulls{"gone IS NULL", "n IS NOT NULL", "gone = lost",
                                                    "5 <> gone"};

inline const std::vector<std::string> true_logic{"gone OR TRUE", "TRUE OR word > 1",
                                                 "TRUE OR FALSE AND FALSE", "NOT n = TRUE",
                                                 "n between 1 aNd 9 and /* or */ $_1 = 'x' -- not"};

/// What those expressions are true of.
inline constexpr std::string_view sql_message =
    "n\0015\2ten\00110\2real\0011.5\2wide\0015000000000\2plus\1+5\2padded\1 2.5f "
    "\2word\1it's\2yes\1True\2$_1\1x\2";

}  // namespace ramjet::test
