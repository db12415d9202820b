rackcast_library(serving PUBLIC rackcast_plan rackcast_workload)
rackcast_embed(rackcast_serving slo_presets metrics/presets/*.yaml)
