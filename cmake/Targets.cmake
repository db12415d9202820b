# Compiler settings, and the rule that makes a folder one library.
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

find_program(RACKCAST_CCACHE ccache)
if(RACKCAST_CCACHE AND PROJECT_IS_TOP_LEVEL AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # A base folder lets checkouts at different paths share objects.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_NOHASHDIR=1
                                  ${RACKCAST_CCACHE})
endif()

function(rackcast_settings target)
  # Fused multiply-add would make results differ between processors.
  set(flags -Wall -Wextra -Wpedantic -Wshadow -Wno-missing-field-initializers -ffp-contract=off
            -fno-math-errno -fno-semantic-interposition)
  if(fmt_VERSION VERSION_GREATER_EQUAL 12)
    # From 12.2, <fmt/core.h> declares fmt::format only on request.
    list(APPEND flags -DFMT_DEPRECATED_HEAVY_CORE)
  endif()
  if(CMAKE_UNITY_BUILD)
    # GCC takes a unity unit's .cpp files for headers. clang-tidy reads these flags but lacks that one.
    list(APPEND flags -Wno-subobject-linkage -Wno-unknown-warning-option)
  endif()
  if(RACKCAST_WERROR)
    list(APPEND flags -Werror)
  endif()
  if(RACKCAST_SANITIZE)
    list(APPEND flags -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
    target_link_options(${target} PUBLIC -fsanitize=address,undefined)
  endif()
  target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:${flags}>")
endfunction()

# rackcast_library(NAME [PUBLIC deps...] [PRIVATE deps...]) builds the .cpp files in and under this
# folder, but for those in bench/, which only rackcast-calibrate needs, and in absent/, which stand
# in for a library that was not found.
function(rackcast_library name)
  cmake_parse_arguments(ARG "" "" "PUBLIC;PRIVATE" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
  list(FILTER sources EXCLUDE REGEX "(^|/)(bench|absent)/")
  add_library(rackcast_${name} STATIC ${sources})
  rackcast_settings(rackcast_${name})
  target_compile_features(rackcast_${name} PUBLIC cxx_std_20)
  target_include_directories(rackcast_${name} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
  set_target_properties(rackcast_${name} PROPERTIES EXPORT_NAME ${name})
  set_property(GLOBAL APPEND PROPERTY RACKCAST_LIBRARIES rackcast_${name})
  # Users of the installed archives do not need the libraries that are only headers.
  list(TRANSFORM ARG_PRIVATE REPLACE "^(Boost|date|Eigen3|nlohmann_json)::.+" "$<BUILD_INTERFACE:\\0>")
  target_link_libraries(rackcast_${name} PUBLIC ${ARG_PUBLIC} PRIVATE fmt::fmt ${ARG_PRIVATE})
endfunction()
