add_executable(feedline_bench throughput/feedline_bench.cpp)
target_link_libraries(feedline_bench PRIVATE feedline CLI11::CLI11 nlohmann_json::nlohmann_json)

add_executable(feedline_make_photos synthetic/make_photos.cpp)
target_link_libraries(feedline_make_photos PRIVATE feedline_synthetic CLI11::CLI11)

add_executable(feedline_stages targets/stages.cpp)
target_link_libraries(feedline_stages PRIVATE feedline feedline_internal benchmark::benchmark)

add_executable(feedline_serial targets/serial.cpp)
target_link_libraries(feedline_serial PRIVATE feedline feedline_internal benchmark::benchmark)

add_library(feedline_slow_reads MODULE adaptation/slow_reads.cpp)
target_link_libraries(feedline_slow_reads PRIVATE ${CMAKE_DL_LIBS})

if(FEEDLINE_HAS_CUDA)
  add_executable(feedline_gpu_bandwidth gpu/bandwidth.cpp)
  target_link_libraries(feedline_gpu_bandwidth PRIVATE
    feedline feedline_internal CLI11::CLI11 CUDA::cudart_static)
endif()
