find_package(CLI11 REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(rackcast ${sources})
rackcast_settings(rackcast)
target_link_libraries(rackcast PRIVATE rackcast_report CLI11::CLI11 fmt::fmt)
set(schema ${PROJECT_BINARY_DIR}/scenario.schema.json)
add_custom_command(TARGET rackcast POST_BUILD COMMAND rackcast show schema > ${schema}
                   BYPRODUCTS ${schema} VERBATIM)
# The parser is slow to optimise. At -O0, though, the linker would give the whole program its slow
# copies of the standard library's templates.
if(NOT RACKCAST_SANITIZE)
  set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O1)
endif()

# MPI lives in a module that `sweep` loads only under a launcher.
target_compile_definitions(rackcast PRIVATE RACKCAST_MODULE_DIR="../lib/rackcast")
target_link_libraries(rackcast PRIVATE ${CMAKE_DL_LIBS})
set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI QUIET COMPONENTS CXX)
if(MPI_CXX_FOUND)
  add_library(rackcast_mpi MODULE mpi/mpi_ranks.cpp)
  rackcast_settings(rackcast_mpi)
  target_include_directories(rackcast_mpi PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(rackcast_mpi PRIVATE MPI::MPI_CXX)
  set_target_properties(rackcast_mpi PROPERTIES PREFIX "" OUTPUT_NAME rackcast-mpi
                                                LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  add_dependencies(rackcast rackcast_mpi)
endif()
