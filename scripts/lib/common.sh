# shellcheck shell=bash
# What every script needs. Source this file: it brings in the rest of this folder.
#
#   ensure_packages NAME...      packages.sh   installs or lists missing system packages
#   choose_php, build_extension  php.sh        set PHP, PHP_CONFIG and FIBER_SCHEDULER_SO
#   start_databases NAME...      databases.sh  sets TEST_REDIS_PORT, TEST_MYSQL_PORT, TEST_PGSQL_PORT
#
# This file owns the EXIT trap: register clean-up with at_exit.

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
# Tools that outlive a checkout.
CACHE=${XDG_CACHE_HOME:-~/.cache}/fiber_scheduler
SCRATCH=$(mktemp -d -t fiber_scheduler.XXXXXX)
export ROOT CACHE
exit_commands=()

say() {
    printf '==> %s\n' "$*" >&2
}

die() {
    printf 'error: %s\n' "$*" >&2
    exit 1
}

# at_exit COMMAND...: runs the command when the script ends, the latest first.
at_exit() {
    exit_commands=("$(printf '%q ' "$@")" "${exit_commands[@]}")
}

run_exit_commands() {
    local command
    for command in "${exit_commands[@]}"; do
        eval "$command" || true
    done
}

# with_lock NAME COMMAND...: scripts that run at once take turns at the command.
with_lock() {
    local lock
    mkdir -p "$CACHE"
    exec {lock}>"$CACHE/$1.lock"
    flock "$lock"
    "${@:2}"
    flock --unlock "$lock"
    exec {lock}>&-
}

trap run_exit_commands EXIT
trap 'exit 130' INT
trap 'exit 143' TERM
at_exit rm -rf "$SCRATCH"

# shellcheck source=scripts/lib/packages.sh
source "$ROOT/scripts/lib/packages.sh"
# shellcheck source=scripts/lib/php.sh
source "$ROOT/scripts/lib/php.sh"
# shellcheck source=scripts/lib/databases.sh
source "$ROOT/scripts/lib/databases.sh"
# shellcheck source=scripts/lib/heavy.sh
source "$ROOT/scripts/lib/heavy.sh"
