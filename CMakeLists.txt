cmake_minimum_required(VERSION 3.25)
project(ramjet VERSION 0.1.0 LANGUAGES CXX)

if(NOT CMAKE_CXX_COMPILER_ID STREQUAL "Clang" OR CMAKE_CXX_COMPILER_VERSION VERSION_LESS 19)
  message(FATAL_ERROR
    "Ramjet needs Clang 19 or later, not ${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}: "
    "GCC 12 silently miscompiles coroutines, and Task relies on Clang's lifetime checks. "
    "./dev build installs and uses the right compiler.")
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

add_compile_options(-Wall -Wextra -Wshadow -Wimplicit-fallthrough -Wshorten-64-to-32 -Werror
                    -Wno-missing-designated-field-initializers)
include_directories(${PROJECT_SOURCE_DIR})

set(RAMJET_SANITIZE "" CACHE STRING "Sanitizers to build with; such builds have the tests too")
if(RAMJET_SANITIZE)
  add_compile_options(-fsanitize=${RAMJET_SANITIZE} -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${RAMJET_SANITIZE})
endif()

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(absl REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(OpenSSL 3 REQUIRED)
find_package(spdlog REQUIRED)
find_package(tl-expected REQUIRED)
pkg_check_modules(deflate REQUIRED IMPORTED_TARGET libdeflate)
pkg_check_modules(isal REQUIRED IMPORTED_TARGET libisal)
pkg_check_modules(uring REQUIRED IMPORTED_TARGET liburing)

# The tests build everything twice, and parsing these headers is two fifths of that.
if(RAMJET_SANITIZE)
  file(CONFIGURE OUTPUT empty.cc CONTENT "")
  add_library(common_headers OBJECT ${PROJECT_BINARY_DIR}/empty.cc)
  target_link_libraries(common_headers PRIVATE fmt::fmt)
  target_compile_options(common_headers PRIVATE "SHELL:-Xclang -fno-pch-timestamp") # For ccache.
  target_precompile_headers(common_headers PRIVATE
    <absl/container/flat_hash_map.h> <absl/container/inlined_vector.h> <fmt/core.h>
    <tl/expected.hpp> <algorithm> <array> <atomic> <chrono> <coroutine> <deque> <functional> <map>
    <memory> <optional> <set> <span> <string> <variant> <vector>)
endif()

function(ramjet_use_common_headers target)
  if(RAMJET_SANITIZE)
    target_precompile_headers(${target} REUSE_FROM common_headers)
  endif()
endfunction()

# Makes the current folder, but for its programs/, one library, ramjet_NAME, linked with the
# remaining arguments.
function(ramjet_library name)
  file(GLOB_RECURSE sources RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS *.cc)
  list(FILTER sources EXCLUDE REGEX "^programs/")
  add_library(ramjet_${name} STATIC ${sources})
  target_link_libraries(ramjet_${name} PUBLIC ${ARGN})
  ramjet_use_common_headers(ramjet_${name})
endfunction()

include(cmake/version.cmake)

foreach(folder runtime protocol store nameserver broker config bench cli)
  add_subdirectory(${folder})
endforeach()

if(RAMJET_SANITIZE)
  enable_testing()
  add_subdirectory(tests)
else()
  add_subdirectory(packaging)
endif()

include(cmake/unity.cmake)
ramjet_unite(${PROJECT_SOURCE_DIR})
