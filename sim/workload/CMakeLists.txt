rackcast_library(workload FOLDERS traces PUBLIC rackcast_base
                 PRIVATE date::date simdjson::simdjson PkgConfig::re2)
