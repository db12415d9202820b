rackcast_library(kernels PUBLIC rackcast_topologies PRIVATE Eigen3::Eigen Boost::boost
                 ${RACKCAST_YAML} simdjson::simdjson)
# JSON, because YAML would be slow to parse at each start.
rackcast_embed(rackcast_kernels kernel_profiles profiles/*.json)
# Lets the search over GEMM tilings vectorise. It changes no result.
target_compile_options(rackcast_kernels PRIVATE -fno-trapping-math)
