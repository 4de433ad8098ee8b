find_package(yaml-cpp REQUIRED)

ramjet_library(broker ramjet_store ramjet_protocol)
target_link_libraries(ramjet_broker PRIVATE PkgConfig::httplib OpenSSL::SSL absl::time yaml-cpp)
target_compile_definitions(ramjet_broker PRIVATE RAMJET_VERSION="${PROJECT_VERSION}")

# The console's files, as rows for console/files.cc. Written now, since clang-tidy builds nothing.
block()
  file(GLOB files CONFIGURE_DEPENDS console/page/*.html console/page/*.js console/page/*.css
       console/page/*.svg)
  find_file(chart_js chart.min.js PATHS /usr/share/javascript/chart.js REQUIRED)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${files} ${chart_js})
  set(rows "")
  foreach(path ${files} ${chart_js})
    cmake_path(GET path FILENAME name)
    file(READ ${path} contents)
    string(APPEND rows "{\"/${name}\", R\"embedded(${contents})embedded\"},\n")
  endforeach()
  file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/console_files.new "${rows}")
  file(COPY_FILE ${CMAKE_CURRENT_BINARY_DIR}/console_files.new
       ${CMAKE_CURRENT_BINARY_DIR}/console_files.inc ONLY_IF_DIFFERENT)
endblock()
target_include_directories(ramjet_broker PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
