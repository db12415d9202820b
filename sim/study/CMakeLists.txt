rackcast_library(study PUBLIC rackcast_serving PRIVATE TBB::tbb PkgConfig::re2)
rackcast_embed(rackcast_study price_presets size/prices/*.yaml)
target_compile_definitions(rackcast_study PRIVATE RACKCAST_VERSION="${PROJECT_VERSION}")
rackcast_embed(rackcast_study column_files measure/columns.yaml)
