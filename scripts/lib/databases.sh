# shellcheck shell=bash
# Throw-away database servers on loopback, stopped and removed when the script ends.
# MariaDB and PostgreSQL each have a database "test" and a user "test" with the password "test".
#
#   mysql      also speaks TLS, and its user "tls" may use nothing else
#   pgsql_tls  a second PostgreSQL that speaks only TLS, since libpq would use that wherever it is offered
#   pgbouncer  in transaction mode, before pgsql. Its database "single" has one connection to the server
#   mongodb, rabbitmq  see heavy.sh
#
# TEST_DATABASE_CA is the file that verifies their certificate, which is for 127.0.0.1.

postgres_bin() {
    local initdb
    initdb=$(command -v initdb || printf '%s\n' /usr/lib/postgresql/*/bin/initdb | sort -V | tail -n 1)
    [[ -x $initdb ]] && dirname "$(realpath "$initdb")"
}

free_port() {
    "${PHP:-php}" -n -r 'echo parse_url(stream_socket_get_name(stream_socket_server("127.0.0.1:0"), false))["port"];'
}

# Replaces this subshell with the command. PostgreSQL refuses to run as root, and the others should not.
exec_unprivileged() {
    ((EUID != 0)) || exec setpriv --reuid=nobody --regid="$(id -g nobody)" --clear-groups "$@"
    exec "$@"
}

# Each server has init_NAME and serve_NAME PORT, which run in its folder, and a line that it logs once it is ready.
# It may have prepare_NAME PORT, which runs then, and install_NAME in place of a system package.
declare -A database_packages=(
    [redis]=redis-server [mysql]=mariadb-server [pgsql]=postgresql [pgsql_tls]=postgresql [pgbouncer]=pgbouncer
    [mongodb]=mongodb [epmd]=epmd [rabbitmq]=rabbitmq-server
)
declare -A database_ready_lines=(
    [redis]='Ready to accept connections'
    [mysql]='ready for connections'
    [pgsql]='ready to accept connections'
    [pgsql_tls]='ready to accept connections'
    [pgbouncer]='process up'
    [mongodb]='Waiting for connections'
    [epmd]='epmd running'
    [rabbitmq]='Server startup complete'
)

make_certificate() {
    export TEST_DATABASE_CA=$SCRATCH/database.crt
    [[ -e $TEST_DATABASE_CA ]] ||
        openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 30 -subj /CN=127.0.0.1 \
            -addext subjectAltName=IP:127.0.0.1 -keyout "$SCRATCH/database.key" -out "$TEST_DATABASE_CA" 2>/dev/null ||
        die 'could not make a certificate'
}

# Into the server's folder, for its user alone.
copy_certificate() {
    install --mode=600 --owner="$(stat --format=%u .)" "$SCRATCH"/database.{crt,key} .
}

init_redis() {
    true
}

serve_redis() {
    exec_unprivileged redis-server --bind 127.0.0.1 --port "$1" --save '' --dir "$PWD"
}

init_mysql() {
    cat >init.sql <<'SQL'
CREATE DATABASE IF NOT EXISTS test;
CREATE USER IF NOT EXISTS test@'127.0.0.1' IDENTIFIED BY 'test';
GRANT ALL ON *.* TO test@'127.0.0.1' WITH GRANT OPTION;
CREATE USER IF NOT EXISTS tls@'127.0.0.1' IDENTIFIED BY 'test' REQUIRE SSL;
GRANT ALL ON test.* TO tls@'127.0.0.1';
SQL
    copy_certificate
    chmod a+r init.sql
    exec_unprivileged mariadb-install-db --no-defaults --datadir="$PWD/data" --tmpdir="$PWD" --skip-test-db \
        --skip-name-resolve --auth-root-authentication-method=socket --innodb-log-file-size=8M
}

serve_mysql() {
    exec_unprivileged mariadbd --no-defaults --datadir="$PWD/data" --tmpdir="$PWD" --socket="$PWD/socket" \
        --bind-address=127.0.0.1 --port="$1" --skip-name-resolve --init-file="$PWD/init.sql" \
        --max-connections=500 --max-connect-errors=4294967295 --innodb-log-file-size=8M \
        --innodb-flush-log-at-trx-commit=0 --innodb-use-native-aio=0 --debug-no-sync \
        --ssl-cert="$PWD/database.crt" --ssl-key="$PWD/database.key"
}

init_pgsql() {
    local bin
    bin=$(postgres_bin)
    echo test >password
    chmod a+r password
    (exec_unprivileged "$bin/initdb" --pgdata=data --username=test --pwfile=password --auth=md5 \
        --encoding=UTF8 --locale=C --no-sync) &&
        exec_unprivileged "$bin/postgres" --single -F -D data postgres <<<'CREATE DATABASE test'
}

serve_pgsql() {
    exec_unprivileged "$(postgres_bin)/postgres" -D data -h 127.0.0.1 -p "$1" -k '' -F -N 300 "${@:2}"
}

init_pgsql_tls() {
    copy_certificate && (init_pgsql) && echo 'hostssl all all 127.0.0.1/32 md5' >data/pg_hba.conf
}

serve_pgsql_tls() {
    serve_pgsql "$1" -l -c "ssl_cert_file=$PWD/database.crt" -c "ssl_key_file=$PWD/database.key"
}

init_pgbouncer() {
    echo '"test" "test"' >users
    chmod a+r users
}

serve_pgbouncer() {
    cat >pgbouncer.ini <<INI
[databases]
test = host=127.0.0.1 port=$TEST_PGSQL_PORT
single = host=127.0.0.1 port=$TEST_PGSQL_PORT dbname=test pool_size=1
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = $1
unix_socket_dir =
auth_type = md5
auth_file = users
pool_mode = transaction
max_client_conn = 300
INI
    chmod a+r pgbouncer.ini
    exec_unprivileged pgbouncer pgbouncer.ini
}

# stop_process PID [SIGNAL]: ends a child of this shell.
stop_process() {
    kill -s "${2:-TERM}" "$1" 2>/dev/null || true
    wait "$1" 2>/dev/null || true
}

# wait_for_line PID LOG TEXT: fails if the process ends first, or after two minutes.
wait_for_line() {
    local deadline=$((SECONDS + 120))
    until grep -qsF "$3" "$2"; do
        kill -0 "$1" 2>/dev/null && ((SECONDS < deadline)) || return 1
        sleep 0.05
    done
}

start_database() {
    local name=$1 folder log port pid signal=KILL
    # The data is thrown away, but PostgreSQL has to take its backends with it.
    [[ $name != pgsql* ]] || signal=QUIT
    folder=$(mktemp -d -t "fiber_scheduler.$name.XXXXXX")
    at_exit rm -rf "$folder"
    ((EUID != 0)) || chown nobody "$folder"

    log=$SCRATCH/$name.log
    if (cd "$folder" && "init_$name") </dev/null &>"$log"; then
        # Another process can take the port between our look and the server's bind.
        for _ in 1 2 3; do
            port=$(free_port)
            log=$SCRATCH/$name.$port.log
            (cd "$folder" && "serve_$name" "$port") </dev/null &>"$log" &
            pid=$!
            if wait_for_line "$pid" "$log" "${database_ready_lines[$name]}"; then
                at_exit stop_process "$pid" "$signal"
                export "TEST_${name^^}_PORT=$port"
                ! has_command "prepare_$name" || "prepare_$name" "$port" || die "could not prepare $name"
                return
            fi
            stop_process "$pid" "$signal"
        done
    fi
    cat "$log" >&2
    die "could not start ${database_packages[$name]}"
}

# start_databases NAME...: exports TEST_REDIS_PORT, TEST_PGSQL_TLS_PORT and so on. Name pgsql before pgbouncer.
start_databases() {
    local name packages=(openssl)
    (($# > 0)) || return 0
    [[ " $* " != *' pgbouncer '* || " $* " == *' pgsql '* ]] || set -- pgsql "$@"
    [[ " $* " != *' rabbitmq '* ]] || set -- epmd "$@"
    for name in "$@"; do
        if has_command "install_$name"; then
            "install_$name"
        else
            packages+=("${database_packages[$name]}")
        fi
    done
    ensure_packages "${packages[@]}"
    make_certificate
    for name in "$@"; do
        say "Starting ${database_packages[$name]}"
        start_database "$name"
    done
}
