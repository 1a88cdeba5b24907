# shellcheck shell=bash
# Chooses a PHP and builds the extension for it.

# Exports PHP as a full path. It or PHP_CONFIG chooses a PHP; the default is the one on PATH.
choose_php_binary() {
    if [[ -z ${PHP:-}${PHP_CONFIG:-} ]]; then
        ensure_packages php-cli
        PHP=php
    fi
    local wanted=${PHP:-$("$PHP_CONFIG" --php-binary)}
    PHP=$(command -v "$wanted") || die "no PHP at $wanted"
    PHP=$(realpath --no-symlinks "$PHP")
    export PHP
}

# The same, and exports PHP_CONFIG too.
choose_php() {
    [[ -n ${PHP:-}${PHP_CONFIG:-} ]] || ensure_packages php-cli php-dev
    choose_php_binary

    # php8.3 goes with php-config8.3.
    local name=${PHP##*/}
    local wanted=${PHP_CONFIG:-${PHP%/*}/php-config${name#php}}
    PHP_CONFIG=$(command -v "$wanted") || die "no php-config at $wanted: install PHP's headers, or set PHP_CONFIG"
    PHP_CONFIG=$(realpath --no-symlinks "$PHP_CONFIG")
    export PHP_CONFIG

    [[ $("$PHP_CONFIG" --version) == "$(php_version)".* ]] || die "$PHP_CONFIG does not belong to $PHP"
    (($("$PHP_CONFIG" --vernum) >= 80200)) || die "$PHP is PHP $(php_version), and 8.2 or later is needed"
}

php_version() {
    "$PHP" -n -r 'echo PHP_MAJOR_VERSION, ".", PHP_MINOR_VERSION;'
}

# What a binary must have been built for, in PIE's words: php8.4-x86_64-linux-glibc-nts.
php_platform() {
    "$PHP" -n -r 'printf("php%d.%d-%s-linux-%s%s-%s", PHP_MAJOR_VERSION, PHP_MINOR_VERSION,
        strtr(php_uname("m"), ["aarch64" => "arm64"]),
        str_contains(file_get_contents(PHP_BINARY, length: 65536), "/ld-musl-") ? "musl" : "glibc",
        PHP_DEBUG ? "-debug" : "", PHP_ZTS ? "zts" : "nts");'
}

# PHP only warns about an extension that it cannot load.
check_that_it_loads() {
    "$PHP" -n -d "extension=$1" -r 'exit(extension_loaded("fiber_scheduler") ? 0 : 1);' >&2 ||
        die "$1 does not load into $PHP"
}

# ensure_php_packages curl mysql fpm...: only a PHP from Debian's packages can be added to.
ensure_php_packages() {
    if dpkg-query --search "$(realpath "$PHP")" &>/dev/null; then
        local prefix
        prefix=php$(php_version)-
        ensure_packages "${@/#/$prefix}"
    fi
}

# What the phpt suite loads.
ensure_test_packages() {
    ensure_php_packages curl fpm intl ldap mbstring mysql pgsql soap sqlite3 xml
    # Debian has none of these for PHP 8.6.
    (($("$PHP_CONFIG" --vernum) >= 80600)) || ensure_php_packages amqp memcached mongodb redis
    # Other systems have no such packages, and the tests that need them say that they were skipped.
    ! has_command apt-get || ensure_packages memcached slapd php-amqplib php-guzzlehttp-guzzle php-predis \
        php-illuminate-{database,events,log,view} php-symfony-mailer
}

# Prints the path of the php-fpm that goes with the chosen PHP, or fails.
php_fpm_binary() {
    local prefix candidate
    prefix=$("$PHP_CONFIG" --prefix)
    for candidate in "$prefix/sbin/php-fpm$(php_version)" "$prefix"/{sbin,bin}/php-fpm; do
        if [[ -x $candidate ]]; then
            echo "$candidate"
            return
        fi
    done
    return 1
}

# Bindings differ between PHP builds, so each has its own folder.
target_folder() {
    local base=${CARGO_TARGET_DIR:-$ROOT/target} checksum
    if [[ $PHP -ef $(command -v php) ]]; then
        echo "$base"
    else
        checksum=$(realpath "$PHP" | cksum)
        echo "$base/php-$(php_version)-${checksum%% *}"
    fi
}

# Runs cargo on this project, for the chosen PHP.
project_cargo() {
    has_command cargo || die "Rust is needed: see https://rustup.rs"
    ensure_packages build-essential libclang-dev
    local target
    target=$(target_folder)
    (
        cd "$ROOT" || exit
        # The bindings are rebuilt whenever one of these three changes, so keep them as a plain `cargo build` has them.
        PATH=$CALLER_PATH
        [[ ! $PHP -ef $(command -v php) || ! $PHP_CONFIG -ef $(command -v php-config) ]] || unset PHP PHP_CONFIG
        CARGO_TARGET_DIR=$target cargo "$@"
    )
}

# Hides an installed copy of this extension, and Xdebug, from every PHP that the script starts.
isolate_php_settings() {
    local folder=$SCRATCH/conf.d file
    [[ ! -d $folder ]] || return 0
    mkdir "$folder"
    while read -r file; do
        grep -viE 'fiber_scheduler|xdebug' "$file" || true
    done < <("$PHP" -r 'echo php_ini_scanned_files();' 2>/dev/null | tr -d , | grep '^/') >"$folder/system.ini"
    export PHP_INI_SCAN_DIR=$folder
}

# build_extension [dev|release]: exports FIBER_SCHEDULER_SO, which loads with -d extension=.
# If it is already set, nothing is built.
build_extension() {
    local profile=${1:-release}
    choose_php
    if [[ -z ${FIBER_SCHEDULER_SO:-} ]]; then
        say "Building the extension for PHP $(php_version)"
        project_cargo build --profile "$profile" >&2 || die "the build failed"
        FIBER_SCHEDULER_SO=$(target_folder)/${profile/dev/debug}/libfiber_scheduler.so
    fi
    FIBER_SCHEDULER_SO=$(realpath --canonicalize-missing "$FIBER_SCHEDULER_SO")
    # A dev build reads the rules from here, so that a change to them needs no new build.
    export FIBER_SCHEDULER_SO FIBER_SCHEDULER_RULES=$ROOT/php/rules

    isolate_php_settings
    check_that_it_loads "$FIBER_SCHEDULER_SO"
}
