# Checks against the public measurements. The other tests put this code under the sanitizers.
find_package(Python3 3.10 QUIET COMPONENTS Interpreter)
if(Python3_FOUND AND NOT RACKCAST_SANITIZE)
  foreach(check kernels serving published startup agents power)
    add_test(NAME accuracy_${check} COMMAND Python3::Interpreter
             ${CMAKE_CURRENT_SOURCE_DIR}/${check}.py $<TARGET_FILE:rackcast>)
    set_tests_properties(accuracy_${check} PROPERTIES SKIP_RETURN_CODE 77)
  endforeach()
endif()
