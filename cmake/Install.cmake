# What `cmake --install`, CPack and the wheel put where. The components are:
#   rackcast   the program, its schema and its examples
#   library    the archives, the public headers and the CMake package
#   calibrate  rackcast-calibrate, kept apart because it may need CUDA's libraries
#   bundled    copies of shared libraries; only for the tarball and the wheel
#   python     the Python module; only for the wheel
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

# The program finds these by its own path, so they do not follow the platform's lib64 or multiarch.
set(private_libraries lib/rackcast)
set(data share/rackcast)

# The library's whole interface. These include no other header of the project.
foreach(header base/document base/error base/progress base/units base/value sim/study/run
               sim/study/scenario sim/study/shapes sim/study/size sim/study/sweep)
  get_filename_component(folder ${header} DIRECTORY)
  install(FILES ${header}.hpp DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/rackcast/${folder}
          COMPONENT library)
endforeach()
get_property(libraries GLOBAL PROPERTY RACKCAST_LIBRARIES)
set(package ${CMAKE_INSTALL_LIBDIR}/cmake/rackcast)
install(TARGETS rackcast_all ${libraries} EXPORT rackcast COMPONENT library
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/rackcast)
install(EXPORT rackcast NAMESPACE rackcast:: FILE rackcast-targets.cmake DESTINATION ${package}
        COMPONENT library)
write_basic_package_version_file(rackcast-config-version.cmake COMPATIBILITY AnyNewerVersion)
configure_file(cmake/rackcast-config.cmake.in rackcast-config.cmake @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/rackcast-config.cmake
              ${PROJECT_BINARY_DIR}/rackcast-config-version.cmake
        DESTINATION ${package} COMPONENT library)

if(NOT TARGET rackcast)
  return()
endif()

# An RPATH, unlike a RUNPATH, also serves what the bundled libraries load in turn. Libraries from
# outside the system's folders, as in a conda environment, are still found where they were.
function(rackcast_install target destination to_private_libraries component)
  set_property(TARGET ${target} APPEND PROPERTY INSTALL_RPATH "$ORIGIN/${to_private_libraries}")
  set_target_properties(${target} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON
                                             BUILD_WITH_INSTALL_RPATH ON)
  target_link_options(${target} PRIVATE LINKER:--disable-new-dtags)
  install(TARGETS ${target} DESTINATION ${destination} COMPONENT ${component})
endfunction()

rackcast_install(rackcast bin ../${private_libraries} rackcast)
if(TARGET rackcast_mpi)
  rackcast_install(rackcast_mpi ${private_libraries} . rackcast)
endif()
if(TARGET rackcast-calibrate)
  set_target_properties(rackcast-calibrate PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS rackcast-calibrate DESTINATION bin COMPONENT calibrate)
endif()
if(TARGET rackcast_python)
  rackcast_install(rackcast_python . ${private_libraries} python)
endif()
install(FILES ${PROJECT_BINARY_DIR}/scenario.schema.json DESTINATION ${data} COMPONENT rackcast)
install(DIRECTORY scenarios DESTINATION ${data} COMPONENT rackcast)
install(DIRECTORY docs DESTINATION share/doc/rackcast COMPONENT rackcast)
install(FILES README.md DESTINATION share/doc/rackcast COMPONENT rackcast OPTIONAL)

install(CODE "set(program [[$<TARGET_FILE:rackcast>]])
              set(destination \"\${CMAKE_INSTALL_PREFIX}/${private_libraries}\")
              include([[${CMAKE_CURRENT_LIST_DIR}/Bundle.cmake]])"
        COMPONENT bundled EXCLUDE_FROM_ALL)

if(NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()

set(CPACK_GENERATOR TGZ DEB)
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_SOURCE_DIR}/dist)
set(CPACK_PACKAGE_FILE_NAME rackcast-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_CONTACT "The rackcast maintainers")
set(CPACK_PROJECT_CONFIG_FILE ${CMAKE_CURRENT_LIST_DIR}/Package.cmake)
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
include(CPack)
