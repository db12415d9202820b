find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(rackcast_python NB_SUPPRESS_WARNINGS core.cpp)
rackcast_settings(rackcast_python)
set_target_properties(rackcast_python PROPERTIES OUTPUT_NAME _core)
target_link_libraries(rackcast_python PRIVATE rackcast_report)
target_link_options(rackcast_python PRIVATE LINKER:--exclude-libs,ALL)
