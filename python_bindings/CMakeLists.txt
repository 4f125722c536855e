find_package(Python 3.10 REQUIRED COMPONENTS Interpreter OPTIONAL_COMPONENTS Development.Module)
if(NOT Python_Development.Module_FOUND)
  message(FATAL_ERROR "The headers of ${Python_EXECUTABLE} are missing. On Debian or Ubuntu:\n"
    "  sudo apt-get install python${Python_VERSION_MAJOR}.${Python_VERSION_MINOR}-dev")
endif()
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
find_package(nanobind CONFIG QUIET)
if(NOT nanobind_FOUND)
  message(FATAL_ERROR "nanobind is missing:\n  ${Python_EXECUTABLE} -m pip install nanobind")
endif()

file(GLOB sources CONFIGURE_DEPENDS native/*.cpp)
add_library(feedline_binding_objects OBJECT ${sources})
target_include_directories(feedline_binding_objects PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_compile_definitions(feedline_binding_objects PRIVATE FEEDLINE_VERSION="${PROJECT_VERSION}")
set_target_properties(feedline_binding_objects PROPERTIES CXX_VISIBILITY_PRESET hidden)

# Lays out an importable package in `folder`, with its native module linked against `library`.
function(feedline_add_package target library folder)
  set(source ${PROJECT_SOURCE_DIR}/python_bindings)
  nanobind_add_module(${target} NB_STATIC NOMINSIZE NB_SUPPRESS_WARNINGS
    $<TARGET_OBJECTS:feedline_binding_objects>)
  target_link_libraries(${target} PRIVATE ${library})
  # Only the init function is exported, so our CUDA runtime cannot be mixed up with PyTorch's.
  target_link_options(${target} PRIVATE LINKER:--version-script=${source}/native/exports.map)
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${folder}/feedline LINKER_LANGUAGE CXX)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${source}
    ${source}/feedline/*.py ${source}/feedline/*.pyi)
  file(GLOB_RECURSE old_links ${folder}/feedline/*.py ${folder}/feedline/*.pyi)
  file(REMOVE ${folder}/feedline/__init__.py ${old_links})  # Some may lead nowhere by now.
  foreach(file IN LISTS files)
    cmake_path(GET file PARENT_PATH parent)
    file(MAKE_DIRECTORY ${folder}/${parent})
    file(CREATE_LINK ${source}/${file} ${folder}/${file} SYMBOLIC)
  endforeach()
endfunction()

feedline_add_package(feedline_python feedline ${PROJECT_BINARY_DIR}/python)
target_link_libraries(feedline_binding_objects PRIVATE nanobind-static)
target_compile_options(nanobind-static PRIVATE -w)
install(TARGETS feedline_python LIBRARY DESTINATION feedline COMPONENT python EXCLUDE_FROM_ALL)
if(TARGET feedline_ffmpeg)
  set_property(TARGET feedline_python APPEND PROPERTY INSTALL_RPATH $ORIGIN)
  install(TARGETS feedline_ffmpeg LIBRARY DESTINATION feedline COMPONENT python EXCLUDE_FROM_ALL)
endif()
