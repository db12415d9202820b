# The libraries that the simulator itself needs. scripts/packages.sh installs them.
find_package(Boost 1.74 REQUIRED)
find_package(date REQUIRED)
find_package(Eigen3 REQUIRED NO_MODULE)
find_package(fmt REQUIRED)
find_package(ICU REQUIRED COMPONENTS i18n uc)
find_package(nlohmann_json REQUIRED)
find_package(pugixml REQUIRED)
find_package(simdjson REQUIRED)
find_package(TBB REQUIRED)
find_package(yaml-cpp REQUIRED)
find_package(ZLIB REQUIRED)
# Debian's RE2 has no CMake package.
find_package(PkgConfig REQUIRED)
pkg_check_modules(re2 REQUIRED IMPORTED_TARGET GLOBAL re2)

# yaml-cpp has a namespaced target only from 0.8.
if(TARGET yaml-cpp::yaml-cpp)
  set(RACKCAST_YAML yaml-cpp::yaml-cpp)
else()
  set(RACKCAST_YAML yaml-cpp)
endif()
