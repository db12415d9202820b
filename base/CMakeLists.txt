rackcast_library(base PRIVATE ${RACKCAST_YAML} nlohmann_json::nlohmann_json Eigen3::Eigen TBB::tbb
                              ZLIB::ZLIB Boost::boost ICU::i18n ICU::uc PkgConfig::re2)
# An object of its own, which rackcast-calibrate can leave out.
set_source_files_properties(parallel.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
