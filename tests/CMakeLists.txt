find_package(doctest REQUIRED)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cc)
add_library(test_support STATIC ${support_sources})
target_link_libraries(test_support PUBLIC doctest::doctest ramjet_protocol)
ramjet_use_common_headers(test_support)
target_compile_definitions(test_support PUBLIC DOCTEST_CONFIG_SUPER_FAST_ASSERTS)
# It must be the first to include doctest.
set_source_files_properties(support/main.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
set_source_files_properties(support/process.cc PROPERTIES
  COMPILE_DEFINITIONS RAMJET_PROGRAM="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/ramjet")

# Makes the current folder one program, NAME_tests, linked with the remaining arguments. Its files
# other than *_test.cc are a library, NAME_fixtures, which other folders may link too.
function(ramjet_test_program name)
  file(GLOB_RECURSE tests CONFIGURE_DEPENDS *_test.cc)
  add_executable(${name}_tests ${tests})
  target_link_libraries(${name}_tests PRIVATE test_support ${ARGN})
  ramjet_use_common_headers(${name}_tests)

  file(GLOB_RECURSE fixtures CONFIGURE_DEPENDS *.cc)
  list(REMOVE_ITEM fixtures ${tests})
  if(fixtures)
    add_library(${name}_fixtures STATIC ${fixtures})
    target_link_libraries(${name}_fixtures PUBLIC test_support ${ARGN})
    ramjet_use_common_headers(${name}_fixtures)
    target_link_libraries(${name}_tests PRIVATE ${name}_fixtures)
  endif()
endfunction()

# Builds `ramjet` along with NAME_tests, which starts it; see support/process.h.
function(ramjet_test_needs_program name)
  add_dependencies(${name}_tests ramjet)
endfunction()

# Runs NAME_tests once.
function(ramjet_test_once name)
  add_test(NAME ${name} COMMAND ${name}_tests)
  set_tests_properties(${name} PROPERTIES TIMEOUT 600)
endfunction()

# Runs NAME_tests on one machine, with the remaining arguments; see support/machine.h.
function(ramjet_test_on name engine cores)
  add_test(NAME ${name}.${engine}.${cores} COMMAND ${name}_tests ${ARGN})
  set_tests_properties(${name}.${engine}.${cores} PROPERTIES TIMEOUT 600
    ENVIRONMENT "RAMJET_TEST_ENGINE=${engine};RAMJET_TEST_CORES=${cores}")
endfunction()

# The same, with store.io = "direct".
function(ramjet_test_direct name engine cores)
  add_test(NAME ${name}.direct.${engine}.${cores} COMMAND ${name}_tests ${ARGN})
  set_tests_properties(${name}.direct.${engine}.${cores} PROPERTIES TIMEOUT 600
    ENVIRONMENT "RAMJET_TEST_ENGINE=${engine};RAMJET_TEST_CORES=${cores};RAMJET_TEST_IO=direct")
endfunction()

# Runs NAME_tests on both engines and on 1, 2 and 5 cores, with the remaining arguments; and on 16,
# where the writer has a core of its own.
function(ramjet_test_everywhere name)
  foreach(engine io_uring epoll)
    foreach(cores 1 2 5)
      ramjet_test_on(${name} ${engine} ${cores} ${ARGN})
    endforeach()
  endforeach()
  ramjet_test_on(${name} io_uring 16 ${ARGN})
endfunction()

# Has `./dev test` repeat two of ramjet_test_everywhere's runs under ThreadSanitizer.
add_custom_target(cross_core_tests)
function(ramjet_test_cross_core name)
  add_dependencies(cross_core_tests ${name}_tests)
  set_tests_properties(${name}.io_uring.5 ${name}.epoll.2 PROPERTIES LABELS cross_core)
endfunction()

file(GLOB folders CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(list_file ${folders})
  cmake_path(GET list_file PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
