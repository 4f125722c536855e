# All but the CUDA runtime and the kernel's launch, for which the tests have stand-ins.
add_library(feedline_objects OBJECT
  codecs/codecs.cpp
  codecs/jpeg/band.cpp
  codecs/jpeg/bitstream.cpp
  codecs/jpeg/color.cpp
  codecs/jpeg/component_rows.cpp
  codecs/jpeg/content_key.cpp
  codecs/jpeg/decompressor.cpp
  codecs/jpeg/huffman.cpp
  codecs/jpeg/idct.cpp
  codecs/jpeg/libjpeg_reader.cpp
  codecs/jpeg/lockstep.cpp
  codecs/jpeg/open.cpp
  codecs/jpeg/seek_index.cpp
  codecs/jpeg/seeking_reader.cpp
  codecs/jpeg/stride_table.cpp
  codecs/jpeg/survey.cpp
  codecs/png.cpp
  core/error.cpp
  core/host_memory.cpp
  core/launch.cpp
  core/random.cpp
  core/sample.cpp
  core/spellings.cpp
  core/tensor.cpp
  core/text.cpp
  device/buffer_pool.cpp
  device/destination.cpp
  device/select.cpp
  device/uploader.cpp
  io/cache_folder.cpp
  io/directory.cpp
  io/disk_index.cpp
  io/file.cpp
  io/shard_file.cpp
  kernels/canvas.cpp
  kernels/convert.cpp
  kernels/horizontal.cpp
  kernels/horizontal_table.cpp
  kernels/interleave.cpp
  kernels/resampler.cpp
  kernels/taps.cpp
  kernels/vertical.cpp
  ops/center_crop.cpp
  ops/normalize.cpp
  ops/random_crop.cpp
  ops/random_flip.cpp
  ops/random_resized_crop.cpp
  ops/resize.cpp
  order/order.cpp
  order/permutation.cpp
  order/progress.cpp
  order/ranks.cpp
  order/state.cpp
  plan/geometry.cpp
  plan/lazy_image.cpp
  plan/plan.cpp
  plan/recipe.cpp
  plan/schema_checks.cpp
  runtime/arena.cpp
  runtime/batch.cpp
  runtime/batch_builder.cpp
  runtime/batch_layout.cpp
  runtime/column.cpp
  runtime/cpu_budget.cpp
  runtime/loader.cpp
  runtime/pipeline.cpp
  runtime/scheduler.cpp
  runtime/session.cpp
  sources/image_folder.cpp
  sources/image_scan.cpp
  sources/path_table.cpp
)
target_link_libraries(feedline_objects PRIVATE feedline_internal)

# What code needs to include the headers under src/.
add_library(feedline_internal INTERFACE)
target_include_directories(feedline_internal INTERFACE . ${PROJECT_SOURCE_DIR}/include)
target_include_directories(feedline_internal SYSTEM INTERFACE ${XXHASH_INCLUDE_DIR})
set(libraries TBB::tbb hwy::hwy JPEG::JPEG PNG::PNG Threads::Threads ${CMAKE_DL_LIBS})
target_link_libraries(feedline_internal INTERFACE
  ${libraries} Boost::headers nlohmann_json::nlohmann_json)

add_library(feedline STATIC $<TARGET_OBJECTS:feedline_objects>)
add_library(feedline::feedline ALIAS feedline)
target_compile_features(feedline PUBLIC cxx_std_20)
target_include_directories(feedline PUBLIC ${PROJECT_SOURCE_DIR}/include PRIVATE .)
target_link_libraries(feedline PRIVATE ${libraries})

if(FEEDLINE_HAS_CUDA)
  target_sources(feedline_objects PRIVATE
    device/cuda/context.cpp
    device/cuda/cuda_gpu.cpp
    device/cuda/device_storage.cpp
    device/cuda/events.cpp
    device/cuda/inventory.cpp
    device/cuda/link.cpp
    device/cuda/memory.cpp
    device/cuda/readers.cpp
  )
  target_include_directories(feedline_internal SYSTEM INTERFACE ${CUDAToolkit_INCLUDE_DIRS})

  add_library(feedline_kernel OBJECT device/cuda/finish_kernel.cu)
  target_include_directories(feedline_kernel PRIVATE . ${PROJECT_SOURCE_DIR}/include)
  target_sources(feedline PRIVATE $<TARGET_OBJECTS:feedline_kernel>)
  # The static runtime looks for the driver only when it is first called.
  target_link_libraries(feedline PRIVATE CUDA::cudart_static)
else()
  target_sources(feedline_objects PRIVATE device/no_cuda.cpp)
endif()
