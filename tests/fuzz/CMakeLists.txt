# libFuzzer targets, one for each .cpp file. A project of its own, because it needs clang: run.sh.
cmake_minimum_required(VERSION 3.22)
project(rackcast_fuzz LANGUAGES CXX)

set(CMAKE_UNITY_BUILD ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
add_compile_options(-O1 -gline-tables-only -D_GLIBCXX_ASSERTIONS -fno-sanitize-recover=all
                    -fsanitize=fuzzer-no-link,address,undefined,float-cast-overflow)
add_subdirectory(../.. rackcast EXCLUDE_FROM_ALL)

# fuzz_target(NAME LIBRARY) builds NAME.cpp against the library whose reader it feeds.
function(fuzz_target name library)
  add_executable(fuzz_${name} ${name}.cpp)
  target_link_libraries(fuzz_${name} PRIVATE ${library})
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer,address,undefined)
endfunction()

fuzz_target(document rackcast_base)
fuzz_target(table rackcast_base)
fuzz_target(model rackcast_model)
fuzz_target(trace "rackcast_workload;PkgConfig::re2")
fuzz_target(workload rackcast_workload)
fuzz_target(topology rackcast_topologies)
fuzz_target(nccl_log rackcast_comm)
