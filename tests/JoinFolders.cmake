# Groups the library's files by folder, for a unity build, which is far quicker. A file stays apart
# if Highway has it include itself, or if a neighbour has taken the name of one of its constants or
# types.
set(src ${PROJECT_SOURCE_DIR}/src)
get_target_property(sources feedline_objects SOURCES)
foreach(source IN LISTS sources)
  cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY ${src})
  cmake_path(RELATIVE_PATH source BASE_DIRECTORY ${src} OUTPUT_VARIABLE path)
  cmake_path(GET path PARENT_PATH folder)
  string(MAKE_C_IDENTIFIER ${folder} group)
  file(READ ${source} text)
  string(REGEX MATCHALL "\n(constexpr [^=(\n]+ k|struct |class )[A-Za-z0-9]+[ (]" names "${text}")
  list(TRANSFORM names REPLACE ".* ([A-Za-z0-9]+).$" "\\1")
  set(free_names ${names})
  list(REMOVE_ITEM free_names "" ${names_in_${group}})
  if("${free_names}" STREQUAL "${names}" AND NOT text MATCHES foreach_target)
    list(APPEND names_in_${group} ${names})
    set_source_files_properties(${source} TARGET_DIRECTORY feedline_objects
      PROPERTIES UNITY_GROUP ${group})
  endif()
endforeach()
set_target_properties(feedline_objects PROPERTIES UNITY_BUILD_MODE GROUP)
