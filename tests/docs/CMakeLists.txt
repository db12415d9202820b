# The other tests already put these commands under the sanitizers.
find_package(Python3 3.10 QUIET COMPONENTS Interpreter)
if(Python3_FOUND AND NOT RACKCAST_SANITIZE)
  add_test(NAME docs COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/examples.py
                             ${PROJECT_BINARY_DIR})
  add_test(NAME layout COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/layout.py)
endif()
