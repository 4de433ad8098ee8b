# Most of a file's time goes to the templates that its neighbours need too. So the files of one
# folder are compiled, and checked by clang-tidy, several at a time. Their private names must
# therefore differ. -DRAMJET_UNIT_FILES=1 compiles each alone.
set(RAMJET_UNIT_FILES 8 CACHE STRING "How many files of a folder are compiled together")

function(ramjet_unite_target target)
  get_target_property(sources ${target} SOURCES)
  get_target_property(home ${target} SOURCE_DIR)
  foreach(source ${sources})
    cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY ${home} NORMALIZE)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME folder)
    math(EXPR unit "(0${seen_in_${folder}}) / ${RAMJET_UNIT_FILES}")
    math(EXPR seen_in_${folder} "(0${seen_in_${folder}}) + 1")
    set_source_files_properties(${source} TARGET_DIRECTORY ${target}
                                PROPERTIES UNITY_GROUP ${folder}_${unit})
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
endfunction()

# For every program and library in and below `folder`.
function(ramjet_unite folder)
  get_directory_property(targets DIRECTORY ${folder} BUILDSYSTEM_TARGETS)
  foreach(target ${targets})
    get_target_property(type ${target} TYPE)
    if(type MATCHES "EXECUTABLE|STATIC_LIBRARY|OBJECT_LIBRARY")
      ramjet_unite_target(${target})
    endif()
  endforeach()
  get_directory_property(subfolders DIRECTORY ${folder} SUBDIRECTORIES)
  foreach(subfolder ${subfolders})
    ramjet_unite(${subfolder})
  endforeach()
endfunction()
