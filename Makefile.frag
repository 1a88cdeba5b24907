# Under build/, so that `phpize --clean` removes it.
CARGO_OUTPUT = $(builddir)/build/cargo
RUST_INPUTS := $(shell find $(srcdir)/src $(srcdir)/php/rules -type f) $(srcdir)/Cargo.toml $(srcdir)/Cargo.lock $(srcdir)/build.rs

all build-modules: modules/fiber_scheduler.so

# Real prerequisites, so that `sudo make install` after `make` does not run cargo as root.
modules/fiber_scheduler.so: $(RUST_INPUTS) Makefile
	PHP="$(PHP_EXECUTABLE)" PHP_CONFIG="$(PHP_CONFIG)" $(CARGO) build --release --locked \
		--config $(srcdir)/.cargo/config.toml --manifest-path $(srcdir)/Cargo.toml --target-dir $(CARGO_OUTPUT)
	cp $(CARGO_OUTPUT)/release/libfiber_scheduler.so $@
