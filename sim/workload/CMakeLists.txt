rackcast_library(workload PUBLIC rackcast_base
                 PRIVATE date::date simdjson::simdjson PkgConfig::re2)
