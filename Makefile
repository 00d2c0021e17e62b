.PHONY: run test lint bench dist

# `run`, `test` and `lint` share one profile, so ANGLE is compiled once.
run:
	@.ci/setup build gl
	cargo run --locked -- run programs/matmul.json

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
	for name in bare_egl draw_shaders race_shaders; do $(CC) -O2 -Wall benches/$$name.c -o target/release/$$name -lEGL -lGLESv2 || exit; done
	node benches/run.js $(ONLY)

# docs/installing.md describes TARGETS.
dist:
	@.ci/setup build js
	.ci/release/dist $(TARGETS)
