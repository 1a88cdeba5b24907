# shellcheck shell=bash
# System packages, by their Debian names.

# Servers live in sbin, which is not on an ordinary user's PATH.
# shellcheck disable=SC2034 # For project_cargo.
CALLER_PATH=$PATH
[[ :$PATH: == *:/usr/sbin:* ]] || PATH=$PATH:/usr/local/sbin:/usr/sbin

has_command() {
    command -v "$1" >/dev/null
}

has_libclang() {
    [[ -n ${LIBCLANG_PATH:-} ]] || [[ $(ldconfig -p) =~ libclang(-[0-9]+)?\.so ]]
}

is_installed() {
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null) == installed ]]
}

# Looks for what the package provides, so a copy from elsewhere counts too.
has_package() {
    case $1 in
        build-essential) has_command cc && has_command make ;;
        libclang-dev) has_libclang && { has_command clang || is_installed "$1"; } ;;
        mariadb-server) has_command mariadbd && has_command mariadb-install-db ;;
        postgresql) postgres_bin >/dev/null ;;
        php-cli) has_command php ;;
        php-dev) has_command php-config ;;
        php-guzzlehttp-guzzle) [[ -e /usr/share/php/GuzzleHttp/autoload.php ]] ;;
        php-predis) [[ -e /usr/share/php/Predis/Autoloader.php ]] ;;
        php*-fpm) has_command "php-fpm$(php_version)" ;;
        php*-mysql) [[ -e $("$PHP_CONFIG" --extension-dir)/mysqli.so ]] ;;
        php[0-9]*-*) [[ -e $("$PHP_CONFIG" --extension-dir)/${1#*-}.so ]] ;;
        *) has_command "$1" || is_installed "$1" ;;
    esac
}

apt_get() {
    local sudo=()
    ((EUID == 0)) || sudo=(sudo)
    "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get -qq -o Acquire::Retries=3 -o DPkg::Lock::Timeout=300 "$@" </dev/null >&2
}

# ensure_packages NAME...: installs the missing ones on Debian and Ubuntu. Elsewhere it lists them and exits.
ensure_packages() {
    local package missing=()
    for package in "$@"; do
        has_package "$package" || missing+=("$package")
    done
    ((${#missing[@]} > 0)) || return 0

    if ! has_command apt-get || { ((EUID != 0)) && ! has_command sudo; }; then
        die "install these Debian packages, or your system's equivalents, and run this again: ${missing[*]}"
    fi
    say "Installing missing system packages with apt-get: ${missing[*]}"
    with_lock apt install_packages "${missing[@]}"
}

# Exports TEST_WORDPRESS, the folder of this system's WordPress. It is only unpacked, because installing brings Apache.
ensure_wordpress() {
    has_command apt-get || return 0
    local folder
    folder=$CACHE/wordpress-$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
    [[ -e $folder ]] || with_lock apt unpack_packages "$folder" wordpress libphp-phpmailer php-getid3
    export TEST_WORDPRESS=$folder/usr/share/wordpress
}

# unpack_packages FOLDER NAME...
unpack_packages() {
    [[ ! -e $1 ]] || return 0
    local downloads file
    downloads=$(mktemp -d -p "$SCRATCH")
    say "Unpacking into $1: ${*:2}"
    (cd "$downloads" && { apt-get -qq download "${@:2}" || { apt_get update && apt-get -qq download "${@:2}"; }; }) ||
        die "could not download: ${*:2}"
    for file in "$downloads"/*.deb; do
        dpkg-deb --extract "$file" "$1.part"
    done
    mv "$1.part" "$1"
}

install_packages() {
    # One unreachable source fails the update, yet the others may have all we need.
    apt_get update || true
    apt_get install -y --no-install-recommends "$@" || die "could not install: $*"
}
