# shellcheck shell=bash
# The linters. Source common.sh first.

MAGO_VERSION=1.29.0
MAGO=$CACHE/mago-$MAGO_VERSION/bin/mago

ensure_mago() {
    [[ $(mago --version 2>/dev/null) != "mago $MAGO_VERSION" ]] || MAGO=mago
    ! has_command "$MAGO" || return 0

    ensure_packages build-essential pkg-config libssl-dev
    say "Building mago $MAGO_VERSION, the PHP linter, into $CACHE. This takes a few minutes, once."
    CARGO_TARGET_DIR=$SCRATCH/mago CARGO_PROFILE_DEV_DEBUG=false \
        cargo install mago --quiet --version "$MAGO_VERSION" --locked --debug --root "$CACHE/mago-$MAGO_VERSION" ||
        die "could not install mago"
}

project_mago() {
    (cd "$ROOT" && MAGO_LOG=warn "$MAGO" "$@")
}

check_shell_scripts() {
    (cd "$ROOT" && grep -rlZE '^#!.*\b(ba)?sh$|^# shellcheck shell=' scripts .ci | xargs -0 shellcheck --external-sources)
}

# for_each_linter COMMAND: calls COMMAND with each linter's name and command line.
for_each_linter() {
    ensure_packages shellcheck
    ensure_mago
    "$1" rustfmt project_cargo fmt --check
    "$1" clippy project_cargo clippy --quiet --all-targets -- -D warnings
    "$1" 'C warnings' "$ROOT/scripts/check-c"
    "$1" 'mago fmt' project_mago fmt --check
    "$1" 'mago lint' project_mago lint
    "$1" 'mago analyze' project_mago analyze
    "$1" 'index of rules' "${PHP:-php}" -n "$ROOT/scripts/index-rules" --check
    "$1" shellcheck check_shell_scripts
}
