ramjet_test_program(offline ramjet_store nlohmann_json::nlohmann_json)
target_sources(offline_tests PRIVATE ../broker/node.cc ../broker/peer.cc)
ramjet_test_needs_program(offline)
ramjet_test_once(offline)
