# make            builds the CLI and the C libraries
# make install    installs them under $(DESTDIR)$(PREFIX)
# make test       installs missing tools, then runs every check
# make test-aarch64  runs the tests for aarch64, under emulation
# make faults     verifies that the concurrency tests detect injected faults
# make soak       runs the stress tests for almost an hour, then under AddressSanitizer
# make fuzz       runs each fuzz target for five minutes
# make bench      runs the benchmarks

PREFIX ?= /usr/local
PROFILE ?= dist
CARGO ?= cargo
SOAK_THREADS ?= 64
SOAK_EACH ?= 10s
SOAK_MIXED ?= 30min
ASAN_EACH ?= 2s
FUZZ_TARGETS ?= encodings attributes formats archives
FUZZ_SECONDS ?= 300
CARGO_TARGET_DIR ?= target
export DESTDIR PREFIX PROFILE

out := $(CARGO_TARGET_DIR)/$(PROFILE:dev=debug)
stage := $(out)/stage
soname := libobjc.so.4.6
version := $(shell sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)
sources := Makefile Cargo.toml Cargo.lock $(shell find src lib benches cc sdk cli stress include)
dest := "$$DESTDIR$$PREFIX"

.PHONY: all install bench faults test test-aarch64 tools lint test-suites test-json-features test-examples test-one-stripe test-valgrind test-stress
.PHONY: fuzz soak soak-suites soak-mixed soak-asan
.DELETE_ON_ERROR:
.NOTPARALLEL:

all: $(stage)/libobjc.a

# A file target, so that `sudo make install` after `make` does not run Cargo. The libraries are in
# the output directory of sdk/build.rs; later Cargo commands only check that they are up to date.
# objcopy applies the equivalent of lib/build.rs's `--wrap` to the archive, and weakens
# objc_enumerationMutation so that a Foundation can override it.
$(stage)/libobjc.a: runtime = $(out)/runtime/$(shell rustc --print host-tuple)/$(notdir $(out))
$(stage)/libobjc.a: $(sources)
	$(CARGO) build --locked --profile $(PROFILE)
	$(CARGO) build --locked --profile $(PROFILE) --package hotsend-objc \
		--target host-tuple --target-dir $(out)/runtime
	$(CARGO) build --locked --profile $(PROFILE) --package hotsend-foundation \
		--target host-tuple --target-dir $(out)/runtime
	mkdir -p $(stage)
	cp $(out)/hotsend $(runtime)/libobjc.so $(runtime)/libfoundation.so $(stage)
	objcopy --redefine-sym __cxa_thread_atexit_impl=__wrap___cxa_thread_atexit_impl \
		--weaken-symbol objc_enumerationMutation $(runtime)/libobjc.a $@

install: all
	install -D $(stage)/hotsend $(dest)/bin/hotsend
	install -d $(dest)/include/hotsend/runtime $(dest)/lib/hotsend/gcc $(dest)/lib/pkgconfig
	install $(stage)/libobjc.so $(dest)/lib/$(soname)
	install $(stage)/libfoundation.so $(dest)/lib/libhotsend.so
	install -m 644 $(stage)/libobjc.a $(dest)/lib
	install -m 644 -D -t $(dest)/include/objc include/objc/*.h
	install -m 644 -D -t $(dest)/include/hotsend include/hotsend/*.h
	install -m 644 -D -t $(dest)/include/hotsend/Foundation include/hotsend/Foundation/*.h
	ln -f $(dest)/lib/$(soname) $(dest)/lib/hotsend/gcc/libobjc.so.4
	ln -sf $(soname) $(dest)/lib/libobjc.so
	ln -sf ../libobjc.so ../libobjc.a $(dest)/lib/hotsend
	ln -sf ../objc $(dest)/include/hotsend
	ln -sf ../../objc $(dest)/include/hotsend/runtime
	for template in lib/*/*.pc.in; do \
		{ printf 'prefix=%s\n' "$$PREFIX" | sed 's/[ #]/\\&/g'; \
			sed 's/@VERSION@/$(version)/' $$template; } \
			| install -m 644 /dev/stdin $(dest)/lib/pkgconfig/$$(basename $$template .in) || exit; \
	done

faults:
	$(CARGO) test --locked --package loom-tests --test faults -- --include-ignored --test-threads 1

soak: soak-suites soak-mixed soak-asan

soak-suites: all
	$(stage)/hotsend stress --threads $(SOAK_THREADS) --duration $(SOAK_EACH)

soak-mixed: all
	$(stage)/hotsend stress --threads $(SOAK_THREADS) --duration $(SOAK_MIXED) --suite mixed

# RUSTFLAGS also applies to the library embedded in the CLI, which resolves the sanitizer's symbols
# from the executable. --leak-allowance accounts for freed memory in the sanitizer's quarantine.
soak-asan: host = $(shell rustc --print host-tuple)
soak-asan:
	@if ! rustup run nightly rustc --version >/dev/null 2>&1; then \
		echo 'AddressSanitizer was not run: it needs a nightly toolchain'; \
	else \
		RUSTFLAGS=-Zsanitizer=address rustup run nightly \
			cargo rustc --locked --package hotsend-cli --bin hotsend --target $(host) \
			--target-dir $(CARGO_TARGET_DIR)/asan -- -Clink-arg=-rdynamic && \
		ASAN_OPTIONS=quarantine_size_mb=64 $(CARGO_TARGET_DIR)/asan/$(host)/debug/hotsend \
			stress --duration $(ASAN_EACH) --leak-allowance 1024; \
	fi

# libFuzzer's coverage flags work on stable Rust. Failing inputs are written next to the corpora.
fuzz: host = $(shell rustc --print host-tuple)
fuzz: work = $(CARGO_TARGET_DIR)/fuzz
fuzz: coverage = level=4 inline-8bit-counters pc-table trace-compares
fuzz:
	RUSTFLAGS='-Cpasses=sancov-module $(addprefix -Cllvm-args=-sanitizer-coverage-,$(coverage)) -Copt-level=2' \
		$(CARGO) build --locked --package hotsend-fuzz --example fuzz --features libfuzzer \
		--target $(host) --target-dir $(work)
	for target in $(FUZZ_TARGETS); do \
		mkdir -p $(work)/$$target && FUZZ_TARGET=$$target $(work)/$(host)/debug/examples/fuzz \
			-max_total_time=$(FUZZ_SECONDS) -timeout=10 -artifact_prefix=$(work)/$$target- $(work)/$$target || exit; \
	done

bench:
	$(CARGO) bench --locked

test: tools lint test-suites test-examples test-valgrind test-one-stripe test-stress

test-aarch64:
	.ci/test-aarch64

tools:
	.ci/install-tools

lint:
	$(CARGO) fmt --all --check
	$(CARGO) clippy --locked --workspace --all-targets -- -D warnings
	for features in '' c-exports ffi default foundation; do \
		$(CARGO) clippy --locked --package hotsend --no-default-features --features "$$features" \
			-- -D warnings || exit; \
	done
	RUSTDOCFLAGS='-D warnings' $(CARGO) doc --locked --workspace --no-deps --document-private-items

# All test targets select the same packages, so that Cargo builds only one feature set.
cargo_test = $(CARGO) test --locked --workspace --exclude hotsend-objc --exclude hotsend-bench-host

# Runs every crate's tests, including the loom models.
test-suites:
	$(cargo_test) --no-fail-fast

# Any crate in a user's build can enable these features of serde_json.
test-json-features:
	$(CARGO) test --locked --package hotsend --test json \
		--features foundation,serde_json/arbitrary_precision,serde_json/preserve_order

test-examples:
	$(cargo_test) --no-run --quiet
	for example in server tracer plugin_host; do $(CARGO_TARGET_DIR)/debug/examples/$$example || exit; done

# With one stripe per striped table, nested acquisition of stripe locks deadlocks.
test-one-stripe:
	HOTSEND_ONE_STRIPE=1 HOTSEND_CONFIG=clang19-O2 $(cargo_test) --test objc

test-valgrind:
	HOTSEND_VALGRIND=1 HOTSEND_CONFIG=clang19-O2 $(cargo_test) --test objc
	HOTSEND_VALGRIND=1 HOTSEND_CONFIG=gcc-O2 $(cargo_test) --test objc

test-stress: all
	$(stage)/hotsend
	$(stage)/hotsend stress --duration 300ms
	ln -f $(stage)/libobjc.so $(stage)/libobjc.so.4
	$(stage)/hotsend stress --duration 200ms --runtime $(stage)/libobjc.so.4
