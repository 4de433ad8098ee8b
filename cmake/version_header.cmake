# Writes HEADER from VERSION and COMMIT, or else the commit at which SOURCE is checked out. An
# unchanged header keeps its time, so nothing is compiled again.
cmake_minimum_required(VERSION 3.25)

# Without its own .git, SOURCE may lie within some other repository.
if(COMMIT STREQUAL "" AND EXISTS ${SOURCE}/.git)
  execute_process(COMMAND git -C ${SOURCE} rev-parse --short HEAD
                  OUTPUT_VARIABLE COMMIT OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
endif()
if(COMMIT STREQUAL "")
  set(COMMIT unknown)
endif()

file(CONFIGURE OUTPUT ${HEADER} CONTENT [[
#pragma once

#define RAMJET_VERSION "${VERSION}"
#define RAMJET_COMMIT "${COMMIT}"
]])
