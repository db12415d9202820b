# Read by CPack once for each kind of package.
if(CPACK_GENERATOR STREQUAL DEB)
  # The system supplies the libraries. rackcast-calibrate is a package of its own, so that a laptop
  # need not install CUDA's.
  list(REMOVE_ITEM CPACK_COMPONENTS_ALL bundled)
  set(CPACK_DEB_COMPONENT_INSTALL ON)
  set(CPACK_COMPONENT_RACKCAST_GROUP main)
  set(CPACK_COMPONENT_LIBRARY_GROUP main)
  set(CPACK_DEBIAN_MAIN_PACKAGE_NAME rackcast)
  set(CPACK_DEBIAN_MAIN_PACKAGE_SUGGESTS
      "libfmt-dev, libicu-dev, libpugixml-dev, libre2-dev, libsimdjson-dev, libtbb-dev, \
libxlsxwriter-dev, libyaml-cpp-dev, zlib1g-dev, pkg-config")
  set(CPACK_DEBIAN_CALIBRATE_PACKAGE_RECOMMENDS openmpi-bin)
  set(CPACK_DEBIAN_CALIBRATE_DESCRIPTION "Measures a cluster's kernels and collectives.")
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION science)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
else()
  set(CPACK_ARCHIVE_COMPONENT_INSTALL ON)
  set(CPACK_COMPONENTS_GROUPING ALL_COMPONENTS_IN_ONE)
  set(CPACK_COMPONENT_INCLUDE_TOPLEVEL_DIRECTORY ON)
endif()
