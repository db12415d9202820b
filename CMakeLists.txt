cmake_minimum_required(VERSION 3.22)
project(rackcast VERSION 0.1.0 DESCRIPTION "Simulator of LLM inference on many GPUs" LANGUAGES CXX)

option(RACKCAST_PROGRAM "Build the rackcast program, not only the library" ${PROJECT_IS_TOP_LEVEL})
option(RACKCAST_INSTALL "Add the rules for installing and packaging" ${PROJECT_IS_TOP_LEVEL})
option(RACKCAST_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(RACKCAST_CALIBRATE "Build rackcast-calibrate where MPI is found" ${PROJECT_IS_TOP_LEVEL})
option(RACKCAST_WERROR "Treat warnings as errors" OFF)
option(RACKCAST_SANITIZE "Build with ASan and UBSan" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CXX_FLAGS)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Simulations are slow without optimisation" FORCE)
endif()

include(cmake/Targets.cmake)
include(cmake/Embed.cmake)
include(cmake/Dependencies.cmake)

# Each folder includes only from those before it.
foreach(folder base topologies kernels comm sim/model sim/plan sim/workload sim/serving sim/study
               sim/report)
  add_subdirectory(${folder})
endforeach()

add_library(rackcast_all INTERFACE)
add_library(rackcast::rackcast ALIAS rackcast_all)
set_target_properties(rackcast_all PROPERTIES EXPORT_NAME rackcast)
target_link_libraries(rackcast_all INTERFACE rackcast_report)

if(RACKCAST_PROGRAM OR RACKCAST_TESTS)
  add_subdirectory(cli)
endif()

# scikit-build-core sets this while it builds the wheel.
if(SKBUILD AND PROJECT_IS_TOP_LEVEL)
  add_subdirectory(python)
endif()

if(RACKCAST_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(tests/docs)
  add_subdirectory(tests/accuracy)
endif()

if(RACKCAST_CALIBRATE)
  add_subdirectory(calibrate)
endif()

if(RACKCAST_INSTALL)
  include(cmake/Install.cmake)
endif()

if(PROJECT_IS_TOP_LEVEL AND TARGET rackcast)
  add_custom_target(programs)
  add_dependencies(programs rackcast)
  if(TARGET rackcast-calibrate)
    add_dependencies(programs rackcast-calibrate)
  endif()
endif()
