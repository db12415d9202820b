rackcast_library(topologies PUBLIC rackcast_base PRIVATE Boost::boost pugixml::pugixml
                 PkgConfig::re2)
rackcast_embed(rackcast_topologies gpu_presets presets/gpus/*.yaml)
rackcast_embed(rackcast_topologies cluster_presets presets/clusters/*.yaml)
rackcast_embed(rackcast_topologies topology_defaults presets/defaults.yaml)
rackcast_embed(rackcast_topologies topology_dump_facts presets/dumps.yaml)
