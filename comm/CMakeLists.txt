rackcast_library(comm PUBLIC rackcast_topologies PRIVATE PkgConfig::re2)
rackcast_embed(rackcast_comm comm_priors presets/priors.yaml)
# JSON, because YAML would take 20 ms of every run to parse.
rackcast_embed(rackcast_comm comm_profiles profiles/*.json)
