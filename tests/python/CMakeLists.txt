# The C++ blocks of the docs, as one program that test_docs.py runs.
find_package(Python REQUIRED COMPONENTS Interpreter)
file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/docs/*.md)
add_custom_command(OUTPUT docs_examples.cpp
  COMMAND Python::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/docs_cpp.py docs_examples.cpp
  DEPENDS docs_cpp.py docs_pages.py ${pages})
add_executable(feedline_docs_examples ${CMAKE_CURRENT_BINARY_DIR}/docs_examples.cpp)
target_link_libraries(feedline_docs_examples PRIVATE feedline::feedline)
target_compile_options(feedline_docs_examples PRIVATE -O0 -Wno-shadow -Wno-unused)

# Preloaded by the tests that need failing storage, or a network file system.
add_library(feedline_mock_storage MODULE mock_storage.cpp)
target_link_libraries(feedline_mock_storage PRIVATE ${CMAKE_DL_LIBS})
