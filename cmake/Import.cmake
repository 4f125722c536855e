# feedline_import(NAME HEADER [HEADER_SUBFOLDER...])
#
# Defines the target feedline::NAME if the library NAME and its header are found. It is for
# libraries that have no CMake package on some systems. The installed package uses it too.
function(feedline_import name header)
  string(TOUPPER FEEDLINE_${name} prefix)
  find_library(${prefix}_LIBRARY ${name})
  find_path(${prefix}_INCLUDE_DIR ${header} PATH_SUFFIXES ${ARGN})
  mark_as_advanced(${prefix}_LIBRARY ${prefix}_INCLUDE_DIR)
  if(${prefix}_LIBRARY AND ${prefix}_INCLUDE_DIR AND NOT TARGET feedline::${name})
    add_library(feedline::${name} UNKNOWN IMPORTED)
    set_target_properties(feedline::${name} PROPERTIES
      IMPORTED_LOCATION "${${prefix}_LIBRARY}"
      INTERFACE_INCLUDE_DIRECTORIES "${${prefix}_INCLUDE_DIR}")
  endif()
endfunction()
