find_package(OpenSSL REQUIRED)
pkg_check_modules(httplib REQUIRED IMPORTED_TARGET cpp-httplib)

ramjet_library(broker ramjet_store ramjet_protocol)
target_link_libraries(ramjet_broker PRIVATE PkgConfig::httplib OpenSSL::SSL)
