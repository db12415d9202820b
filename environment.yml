# What a build needs, for sites without root: `conda env create -f environment.yml`.
# rackcast-calibrate's GPU back end also needs the site's CUDA and NCCL, and workbooks need
# libxlsxwriter; each is used where it is found.
name: rackcast
channels:
  - conda-forge
  - nodefaults
dependencies:
  - cxx-compiler
  - cmake >=3.22
  - make
  - ninja
  - pkg-config
  - cli11
  - eigen 3.*
  - fmt
  - howardhinnant_date
  - icu
  - libboost-headers
  - nlohmann_json
  - pugixml
  - re2
  - simdjson
  - tbb-devel
  - yaml-cpp
  - zlib
  # For sweeps across machines and rackcast-calibrate. Remove openmpi to use the site's own MPI.
  - openmpi
  - openblas
  # For the wheel.
  - python >=3.10
  - pip
