# A thin front for CMake. Options for CMake go in CMAKE_FLAGS, as in `make CMAKE_FLAGS=-DVISOR_CUDA=ON`.
VENV ?= build/venv
JOBS ?= $(shell nproc)
FUZZ_SECONDS ?= 600
BUILD = cmake --build --preset release -j $(JOBS) --target
PYTHON = $(abspath $(VENV))/bin/python
SOURCES = $(shell find include examples benchmarks tests -name '*.[ch]pp' -o -name '*.inc' -o -name '*.cu' -o -name '*.cuh')

.PHONY: programs all lessons configure test test-full fuzz demo lint format package clean

# The command, the examples and the lessons, in build/bin/. `make all` adds the tests and the benchmarks.
programs: configure
	$(BUILD) examples/all

all lessons: configure
	$(BUILD) $@

configure:
	@third_party/install_packages.sh build
	@$(if $(findstring VISOR_MPI=ON,$(CMAKE_FLAGS)),third_party/install_packages.sh mpi)
	@$(if $(findstring VISOR_CUDA=ON,$(CMAKE_FLAGS)),third_party/install_packages.sh cuda)
	cmake --preset release -DVISOR_PYTHON=$(PYTHON) $(CMAKE_FLAGS)

test: configure $(VENV)/has-test
	@third_party/install_packages.sh test
	$(BUILD) quick_test_programs
	ctest --preset release -j $(JOBS) --label-exclude slow

test-full: test all $(VENV)/has-full $(addprefix build/tools/,aarch64 ffmpeg-oldest ffmpeg-newest)
	@third_party/install_packages.sh full
	ctest --preset release -j $(JOBS) --label-regex slow
	set -e; for preset in sanitize races clang arm64; do \
	  cmake --preset $$preset; cmake --build --preset $$preset -j $(JOBS); ctest --preset $$preset -j $(JOBS); \
	done

fuzz: $(VENV)/has-test
	@third_party/install_packages.sh full
	cmake --preset fuzz
	cmake --build --preset fuzz -j $(JOBS)
	$(PYTHON) -B tests/fuzz/run.py build/fuzz/bin/visor-fuzzer $(FUZZ_SECONDS)

# `make demo RECIPE=steady` downloads nothing; WEIGHTS=FILE names a local copy of DINOv2.
demo: GOGGLES_FLAGS = $(if $(RECIPE),--recipe "$$RECIPE") $(if $(WEIGHTS),--weights "$$WEIGHTS")
demo: configure
	$(BUILD) $(if $(SIM),visor_command,sim_to_real)
ifdef SIM
	build/bin/visor goggles train "$$SIM" "$$REAL" --out runs/demo $(GOGGLES_FLAGS)
	build/bin/visor goggles apply runs/demo/goggles.safetensors "$$REAL" --out runs/demo/seen
else
	build/bin/sim_to_real $(GOGGLES_FLAGS)
endif

lint: configure $(VENV)/has-test
	@third_party/install_packages.sh lint
	@clang-format-22 --dry-run -Werror $(SOURCES)
	$(PYTHON) -m ruff check
	$(PYTHON) -m ruff format --check
	$(PYTHON) -m mypy
	$(BUILD) tidy

format: $(VENV)/has-test
	@clang-format-22 -i $(SOURCES)
	$(PYTHON) -m ruff format
	$(PYTHON) -B tests/docs/source_links.py

package: programs
	cd build && cpack

clean:
	rm -rf build

$(VENV)/has-%: third_party/requirements-%.txt
	@third_party/install_packages.sh build
	test -x $(PYTHON) || python3 -m venv $(VENV)
	$(PYTHON) -m pip install --quiet -r $<
	touch $@

# Programs from conda-forge that Debian lacks, for test-full.
build/tools/aarch64: PACKAGES = gxx_impl_linux-aarch64 'sysroot_linux-aarch64>=2.28'
build/tools/ffmpeg-oldest: PACKAGES = ffmpeg=4.4
build/tools/ffmpeg-newest: PACKAGES = 'ffmpeg>=9'
build/tools/%:
	micromamba create --quiet --yes --prefix $(abspath $@) --channel conda-forge $(PACKAGES)
