# shellcheck shell=bash
# The servers of `--heavy`, for databases.sh. They are only unpacked, into the cache, so no system service starts.
# They run as the caller, since no other user may be able to read that folder.
#
#   mongodb   conda-forge's, as a replica set of one. It has a user "test" with the password "test", and needs none
#   rabbitmq  Debian's, with that same user. It gets an epmd of its own

install_mongodb() {
    [[ -x $CACHE/mongodb/bin/mongod ]] || with_lock mongodb download_mongodb
}

download_mongodb() {
    [[ ! -x $CACHE/mongodb/bin/mongod ]] || return 0
    has_command micromamba || die "MongoDB comes from conda-forge: put micromamba on PATH, and run this on the host once"
    say "Installing MongoDB into $CACHE/mongodb"
    micromamba create --yes --quiet --prefix "$CACHE/mongodb" --override-channels --channel conda-forge mongodb >&2 ||
        die 'could not install MongoDB'
}

init_mongodb() {
    mkdir data
}

serve_mongodb() {
    exec "$CACHE/mongodb/bin/mongod" --dbpath data --bind_ip 127.0.0.1 --port "$1" --nounixsocket --replSet test \
        --oplogSize 16 --wiredTigerCacheSizeGB 0.25 --setParameter enableTestCommands=1 \
        --setParameter diagnosticDataCollectionEnabled=false
}

prepare_mongodb() {
    "$PHP" "$ROOT/scripts/lib/prepare-mongodb.php" "$1"
}

rabbitmq_root() {
    echo "$CACHE/rabbitmq-$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)"
}

install_epmd() {
    install_rabbitmq
}

install_rabbitmq() {
    [[ ! -e $(rabbitmq_root) ]] || return 0
    has_command apt-get || die "RabbitMQ comes from Debian's packages, so its tests need Debian or Ubuntu"
    apt-cache show rabbitmq-server &>/dev/null || with_lock apt apt_get update
    local packages
    mapfile -t packages < <(
        apt-cache depends --recurse --important rabbitmq-server | grep -xE 'erlang-[a-z0-9-]+' | grep -v hipe
    )
    with_lock apt unpack_packages "$(rabbitmq_root)" rabbitmq-server "${packages[@]}"
}

init_epmd() {
    true
}

serve_epmd() {
    exec "$(rabbitmq_root)"/usr/lib/erlang/erts-*/bin/epmd -d -address 127.0.0.1 -port "$1"
}

init_rabbitmq() {
    echo '[].' >plugins
    # Debian's launcher has its own place written in.
    sed "s|/usr/lib/erlang|$(rabbitmq_root)&|" "$(rabbitmq_root)/usr/lib/erlang/bin/erl" >erl && chmod +x erl
}

serve_rabbitmq() {
    cat >rabbitmq.conf <<CONF
listeners.tcp.default = 127.0.0.1:$1
distribution.listener.interface = 127.0.0.1
default_user = test
default_pass = test
CONF
    export HOME=$PWD PATH=$PWD:$PATH
    export ERL_EPMD_PORT=$TEST_EPMD_PORT ERL_EPMD_ADDRESS=127.0.0.1
    # For the helper nodes that it starts too. Idle schedulers would spin.
    export ERL_FLAGS='+S 1:1 +SDcpu 1:1 +sbwt none +sbwtdcpu none +sbwtdio none -kernel inet_dist_use_interface {127,0,0,1}'
    export RABBITMQ_NODENAME=test@localhost RABBITMQ_CONF_ENV_FILE=$PWD/none RABBITMQ_CONFIG_FILE=$PWD/rabbitmq.conf
    export RABBITMQ_MNESIA_BASE=$PWD/data RABBITMQ_LOG_BASE=$PWD RABBITMQ_LOGS=- RABBITMQ_ENABLED_PLUGINS_FILE=$PWD/plugins
    # This variable makes the script replace itself with the server, so that a signal reaches that.
    RUNNING_UNDER_SYSTEMD=true RABBITMQ_DIST_PORT=$(free_port) \
        exec "$(rabbitmq_root)"/usr/lib/rabbitmq/lib/rabbitmq_server-*/sbin/rabbitmq-server
}
