ramjet_test_program(cli broker_fixtures nlohmann_json::nlohmann_json)
ramjet_test_needs_program(cli)
ramjet_test_once(cli)
