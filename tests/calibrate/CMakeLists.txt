# Unit tests, the CUDA back end against its stand-in, and whole runs under mpirun.
rackcast_tests(calibrate rackcast_bench)

function(calibrate_scenario name)
  add_test(NAME calibrate_${name}
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/scenarios.sh ${name} ${PROJECT_BINARY_DIR})
  # Open MPI leaks by design. The script exits with 77 where a scenario does not apply.
  set_tests_properties(calibrate_${name} PROPERTIES TIMEOUT 300 SKIP_RETURN_CODE 77
    ENVIRONMENT "MPIRUN=${MPIEXEC_EXECUTABLE};ASAN_OPTIONS=detect_leaks=0")
endfunction()

calibrate_scenario(alone)
if(NOT RACKCAST_SANITIZE)
  calibrate_scenario(libraries)
endif()
if(MPIEXEC_EXECUTABLE)
  calibrate_scenario(host_cluster)
  calibrate_scenario(distant_hosts)
endif()

# The stand-in follows the headers of CUDA 12.9 and later.
if(TARGET rackcast_bench_cuda AND CUDAToolkit_VERSION VERSION_GREATER_EQUAL 12.9)
  file(GLOB sources CONFIGURE_DEPENDS standin/*.cpp)
  add_library(rackcast_standin OBJECT ${sources})
  rackcast_settings(rackcast_standin)
  # CUDA's headers are slow to parse, so do that once.
  set_target_properties(rackcast_standin PROPERTIES UNITY_BUILD ON)
  target_link_libraries(rackcast_standin PUBLIC rackcast_bench_cuda)

  target_sources(test_calibrate PRIVATE cuda/backend_test.cpp)
  target_link_libraries(test_calibrate PRIVATE rackcast_standin rackcast_bench_cuda)

  # Kept apart from the product's programs: its times are invented.
  add_executable(calibrate_on_standin)
  rackcast_settings(calibrate_on_standin)
  set_target_properties(calibrate_on_standin PROPERTIES RUNTIME_OUTPUT_DIRECTORY
                                                        ${CMAKE_CURRENT_BINARY_DIR})
  target_link_libraries(calibrate_on_standin PRIVATE rackcast_calibrate_main rackcast_standin
                                                     rackcast_bench_cuda)
  calibrate_scenario(standin_gpu)
  if(MPIEXEC_EXECUTABLE)
    calibrate_scenario(standin_cluster)
    calibrate_scenario(standin_faults)
  endif()
else()
  target_sources(test_calibrate PRIVATE ${PROJECT_SOURCE_DIR}/comm/bench/cuda/absent.cpp)
endif()
