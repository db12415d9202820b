rackcast_library(study PUBLIC rackcast_serving PRIVATE TBB::tbb)
rackcast_embed(rackcast_study price_presets size/prices/*.yaml)
target_compile_definitions(rackcast_study PRIVATE RACKCAST_VERSION="${PROJECT_VERSION}")
