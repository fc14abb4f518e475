# A thin front for CMake.
BUILD ?= build
DEB_BUILD ?= build-deb
CMAKE_FLAGS ?=
CTEST_FLAGS ?=
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
MAKEFLAGS += --no-print-directory

.PHONY: all demo test test-tools bench lint install deb dist clean

all:
	@scripts/setup build
	@cmake -S . -B $(BUILD) --log-level=WARNING $(CMAKE_FLAGS)
	@cmake --build $(BUILD) --parallel $(JOBS)

demo: all
	$(BUILD)/jitstack report demo/hang.nettrace.xz -n 2

test:
	@scripts/setup build test
	@cmake -S . -B $(BUILD) --log-level=WARNING -DJITSTACK_TESTS=ON $(CMAKE_FLAGS)
	@cmake --build $(BUILD) --parallel $(JOBS)
	ctest --test-dir $(BUILD) --output-on-failure --no-tests=error --parallel $(JOBS) $(CTEST_FLAGS)

test-tools:
	@scripts/setup build test readers package || echo "Going on without these packages." >&2
	@scripts/install-tools test

bench: all
	@for part in compare scaling symbols recording recording_overhead flight_recorder awaits page; do python3 -B bench/$$part.py $(BUILD)/jitstack || exit; done

lint:
	scripts/lint $(BUILD)

install: all
	cmake --install $(BUILD) $(if $(PREFIX),--prefix "$(PREFIX)")

deb:
	@scripts/setup package
	@$(MAKE) BUILD=$(DEB_BUILD) CMAKE_FLAGS='-DCMAKE_INSTALL_PREFIX=/usr $(CMAKE_FLAGS)'
	cd $(DEB_BUILD) && cpack

dist:
	@MAKEFLAGS=--no-print-directory JOBS=$(JOBS) scripts/dist $(DEB_BUILD) $(CMAKE_FLAGS)

clean:
	rm -rf $(BUILD)
