rackcast_library(model PUBLIC rackcast_topologies PRIVATE PkgConfig::re2)
rackcast_embed(rackcast_model model_presets ${CMAKE_CURRENT_SOURCE_DIR}/presets/*.yaml)
