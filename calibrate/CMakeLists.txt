# rackcast-calibrate. It needs MPI and OpenBLAS's header; CUDA and NCCL add the GPU back end.
option(RACKCAST_CUDA "Build rackcast-calibrate's CUDA back end where CUDA and NCCL are found" ON)

set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI QUIET COMPONENTS CXX)
find_package(CLI11 REQUIRED)
find_package(Threads REQUIRED)
find_path(RACKCAST_CBLAS_INCLUDE cblas.h PATH_SUFFIXES openblas)
if(NOT MPI_CXX_FOUND OR NOT RACKCAST_CBLAS_INCLUDE)
  message(STATUS "Skipping rackcast-calibrate: it needs MPI and OpenBLAS "
                 "(libopenmpi-dev, openmpi-bin, libopenblas-dev)")
  return()
endif()

if(RACKCAST_CUDA)
  find_package(CUDAToolkit 12.0 QUIET)
endif()
if(RACKCAST_CUDA AND CUDAToolkit_FOUND)
  find_path(RACKCAST_NCCL_INCLUDE nccl.h HINTS ${CUDAToolkit_INCLUDE_DIRS} $ENV{NCCL_HOME}/include)
  find_library(RACKCAST_NCCL nccl HINTS ${CUDAToolkit_LIBRARY_DIR} $ENV{NCCL_HOME}/lib)
endif()

set(root ${PROJECT_SOURCE_DIR})

file(GLOB sources CONFIGURE_DEPENDS *.cpp plan/*.cpp ${root}/kernels/bench/*.cpp
                                    ${root}/comm/bench/*.cpp)
add_library(rackcast_bench STATIC ${sources} ${root}/cli/calibrate/options.cpp
                                  ${root}/cli/calibrate/model_shapes.cpp)
rackcast_settings(rackcast_bench)
if(NOT RACKCAST_SANITIZE AND NOT CMAKE_UNITY_BUILD)  # CLI11 is slow to optimise.
  set_source_files_properties(${root}/cli/calibrate/options.cpp PROPERTIES COMPILE_OPTIONS -O1)
endif()
target_compile_definitions(rackcast_bench PRIVATE RACKCAST_VERSION="${PROJECT_VERSION}")
target_include_directories(rackcast_bench SYSTEM PRIVATE ${RACKCAST_CBLAS_INCLUDE})
target_link_libraries(rackcast_bench PUBLIC rackcast_model rackcast_comm MPI::MPI_CXX fmt::fmt
                                            Threads::Threads ${CMAKE_DL_LIBS}
                                     PRIVATE CLI11::CLI11)

# The tests link this, and the CUDA back end's objects, against a stand-in for the libraries.
add_library(rackcast_calibrate_main OBJECT ${root}/cli/calibrate/main.cpp)
rackcast_settings(rackcast_calibrate_main)
target_link_libraries(rackcast_calibrate_main PUBLIC rackcast_bench)

add_executable(rackcast-calibrate)
rackcast_settings(rackcast-calibrate)

# The program is copied to clusters, so all but MPI, CUDA and NCCL is linked in where an archive is
# installed. These come first and whole; the shared ones then go unused and are dropped.
if(NOT RACKCAST_SANITIZE)
  target_sources(rackcast-calibrate PRIVATE ${root}/cli/calibrate/static_fmt.cpp
                                            ${root}/cli/calibrate/serial_for.cpp)
  set_source_files_properties(${root}/cli/calibrate/static_fmt.cpp PROPERTIES COMPILE_OPTIONS -O1)
  target_link_options(rackcast-calibrate PRIVATE -static-libstdc++ -static-libgcc
                      LINKER:--as-needed,--exclude-libs,ALL)
  foreach(library icui18n icuuc icudata pugixml re2 yaml-cpp z)
    find_library(RACKCAST_STATIC_${library} lib${library}.a)
    if(RACKCAST_STATIC_${library})
      target_link_libraries(rackcast-calibrate PRIVATE
        -Wl,--whole-archive,${RACKCAST_STATIC_${library}},--no-whole-archive)
    endif()
  endforeach()
endif()
target_link_libraries(rackcast-calibrate PRIVATE rackcast_calibrate_main)

if(RACKCAST_CUDA AND CUDAToolkit_FOUND AND RACKCAST_NCCL_INCLUDE AND RACKCAST_NCCL)
  add_library(rackcast_bench_cuda OBJECT ${root}/kernels/bench/cuda/cublaslt.cpp
              ${root}/kernels/bench/cuda/cuda_device.cpp ${root}/kernels/bench/cuda/cudnn.cpp
              ${root}/kernels/bench/cuda/nvml.cpp ${root}/comm/bench/cuda/nccl_backend.cpp)
  rackcast_settings(rackcast_bench_cuda)
  target_include_directories(rackcast_bench_cuda SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS}
                                                               ${RACKCAST_NCCL_INCLUDE})
  # cuDNN is opened at run time, so only its headers are needed here.
  find_path(RACKCAST_CUDNN_INCLUDE cudnn_graph.h HINTS ${CUDAToolkit_INCLUDE_DIRS}
                                                       $ENV{CUDNN_HOME}/include)
  if(RACKCAST_CUDNN_INCLUDE)
    target_include_directories(rackcast_bench_cuda SYSTEM PUBLIC ${RACKCAST_CUDNN_INCLUDE})
  endif()
  target_link_libraries(rackcast_bench_cuda PUBLIC rackcast_bench)
else()
  message(STATUS "rackcast-calibrate: host back end only (CUDA 12 or later and NCCL add GPUs)")
endif()

if(TARGET rackcast_bench_cuda AND NOT RACKCAST_SANITIZE)
  # One short file does not earn enable_language(CUDA), which costs every configure several
  # seconds. The PTX serves chips newer than these.
  set(architectures -gencode=arch=compute_80,code=sm_80 -gencode=arch=compute_90,code=sm_90
                    -gencode=arch=compute_90,code=compute_90)
  if(CUDAToolkit_VERSION VERSION_GREATER_EQUAL 12.8)
    list(APPEND architectures -gencode=arch=compute_100,code=sm_100)
  endif()
  set(kernels ${root}/kernels/bench/cuda/kernels)
  add_custom_command(OUTPUT kernels.cu.o
    COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} -std=c++17 -O2 ${architectures} -Xcompiler=-fPIC
            -I${root} -c ${kernels}.cu -o kernels.cu.o
    DEPENDS ${kernels}.cu ${kernels}.hpp ${root}/kernels/bench/pattern.hpp
    COMMENT "Building the CUDA kernels" VERBATIM)
  target_sources(rackcast-calibrate PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/kernels.cu.o
                                            ${root}/kernels/bench/cuda/loader.cpp)
  target_link_libraries(rackcast-calibrate PRIVATE rackcast_bench_cuda CUDA::cudart_static
                                                   CUDA::cublasLt ${RACKCAST_NCCL})
else()
  target_sources(rackcast-calibrate PRIVATE ${root}/comm/bench/cuda/absent.cpp)
endif()

if(RACKCAST_TESTS)
  add_subdirectory(${root}/tests/calibrate ${PROJECT_BINARY_DIR}/tests/calibrate)
endif()
