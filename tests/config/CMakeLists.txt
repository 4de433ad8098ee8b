ramjet_test_program(config ramjet_config ramjet_broker)
target_compile_definitions(config_tests PRIVATE RAMJET_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
ramjet_test_once(config)
