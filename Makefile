# Short names for the CMake presets and the scripts. Programs land in build/.
MEASUREMENTS ?= ../shared/measurements
# ON compiles each library as one unit, which is quicker from cold but slow after an edit.
UNITY ?= OFF

.PHONY: all configure demo test sanitize lint bench profiles gpu-check launch-check clean

all: configure
	cmake --build --preset release --target programs

configure:
	@scripts/packages.sh build test
	@cmake --preset release -DCMAKE_UNITY_BUILD=$(UNITY) --log-level=WARNING >/dev/null
	@mkdir -p schema && ln -sf ../build/scenario.schema.json schema/

demo: configure
	cmake --build --preset release --target rackcast
	build/rackcast run scenarios/chat.yaml

test: configure
	cmake --build --preset release
	ctest --preset release -j 2

sanitize: configure
	cmake --preset sanitize --log-level=WARNING >/dev/null
	cmake --build --preset sanitize
	ctest --preset sanitize -j 2

lint: configure
	@scripts/packages.sh ci
	scripts/lint.sh

# The serving fit stands on the other two, so the program is rebuilt in between.
profiles: all
	scripts/fit-kernels.sh $(MEASUREMENTS)
	scripts/fit-comm.sh $(MEASUREMENTS)
	cmake --build --preset release --target rackcast
	scripts/fit-serving.sh $(MEASUREMENTS)
	cmake --build --preset release --target rackcast
	scripts/fit-power.py $(MEASUREMENTS)/power/*.csv.gz

bench:
	@scripts/packages.sh bench
	@$(MAKE) all
	cmake --build --preset release --target benchmarks
	scripts/bench.sh

gpu-check: all
	scripts/gpu-check.sh

# Downloads vLLM and SGLang with PyTorch, about 15 GB once installed.
launch-check: all
	scripts/launch_check/check.py build/rackcast build-launch-check

clean:
	rm -rf build build-* schema
