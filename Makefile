.PHONY: run test lint bench dist

VERSION := $(shell sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)
RELEASE := glc-$(VERSION)-$(shell uname -s | tr A-Z a-z)-$(shell uname -m)

run:
	@.ci/setup build gl
	cargo run --locked --release --quiet -- run programs/matmul.json

test:
	@.ci/setup build gl js browser
	cargo test --locked
	npm --prefix js test

lint:
	@.ci/setup build js
	cargo fmt --check
	cargo fmt --check --manifest-path .ci/fuzz/Cargo.toml
	cargo clippy --locked --all-targets -- -D warnings
	npm --prefix js run lint
	npm --prefix js run typecheck

# docs/performance.md describes ONLY, CORPUS and REPLAY.
bench:
	@.ci/setup build gl js browser bench
	cargo build --locked --release
	for name in bare_egl race_shaders; do $(CC) -O2 -Wall benches/$$name.c -o target/release/$$name -lEGL -lGLESv2 || exit; done
	node benches/run.js $(ONLY)

dist:
	@.ci/setup build js
	cargo build --locked --release
	rm -rf dist
	mkdir -p dist/$(RELEASE)/completions
	cp -r target/release/glc README.md LICENSE docs programs dist/$(RELEASE)
	for shell in bash zsh fish; do target/release/glc completions $$shell >dist/$(RELEASE)/completions/glc.$$shell; done
	target/release/glc man -o dist/$(RELEASE)/man
	node js/scripts/licences.js >dist/$(RELEASE)/THIRD-PARTY-LICENSES
	node js/scripts/pack.js target/release/glc dist/$(RELEASE)/THIRD-PARTY-LICENSES dist
	tar -C dist -czf dist/$(RELEASE).tar.gz $(RELEASE)
	rm -r dist/$(RELEASE)
