rackcast_library(report PUBLIC rackcast_study)
rackcast_embed(rackcast_report report_assets assets/*)

# Sites without root seldom have libxlsxwriter, and only workbooks need it.
find_package(PkgConfig REQUIRED)
pkg_check_modules(xlsxwriter IMPORTED_TARGET GLOBAL xlsxwriter)
if(xlsxwriter_FOUND)
  target_link_libraries(rackcast_report PRIVATE PkgConfig::xlsxwriter)
else()
  set_source_files_properties(size/workbook/workbook.cpp size/workbook/costs.cpp
                              PROPERTIES HEADER_FILE_ONLY ON)
  target_sources(rackcast_report PRIVATE size/absent/workbook.cpp)
endif()
