rackcast_library(workload PUBLIC rackcast_base
                 PRIVATE date::date simdjson::simdjson PkgConfig::re2)
rackcast_embed(rackcast_workload workload_presets conversations/presets/*.yaml)
