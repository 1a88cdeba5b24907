# shellcheck shell=bash
# Throw-away database servers on loopback, stopped and removed when the script ends.
# MariaDB and PostgreSQL each have a database "test" and a user "test" with the password "test".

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
declare -A database_packages=([redis]=redis-server [mysql]=mariadb-server [pgsql]=postgresql)
declare -A database_ready_lines=(
    [redis]='Ready to accept connections'
    [mysql]='ready for connections'
    [pgsql]='ready to accept connections'
)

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
GRANT ALL ON *.* TO test@'127.0.0.1';
SQL
    chmod a+r init.sql
    exec_unprivileged mariadb-install-db --no-defaults --datadir="$PWD/data" --tmpdir="$PWD" --skip-test-db \
        --skip-name-resolve --auth-root-authentication-method=socket --innodb-log-file-size=8M
}

serve_mysql() {
    exec_unprivileged mariadbd --no-defaults --datadir="$PWD/data" --tmpdir="$PWD" --socket="$PWD/socket" \
        --bind-address=127.0.0.1 --port="$1" --skip-name-resolve --init-file="$PWD/init.sql" \
        --max-connections=500 --max-connect-errors=4294967295 --innodb-log-file-size=8M \
        --innodb-flush-log-at-trx-commit=0 --innodb-use-native-aio=0 --debug-no-sync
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
    exec_unprivileged "$(postgres_bin)/postgres" -D data -h 127.0.0.1 -p "$1" -k '' -F -N 300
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
    [[ $name != pgsql ]] || signal=QUIT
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
                return
            fi
            stop_process "$pid" "$signal"
        done
    fi
    cat "$log" >&2
    die "could not start ${database_packages[$name]}"
}

# start_databases redis mysql pgsql: exports TEST_REDIS_PORT, TEST_MYSQL_PORT and TEST_PGSQL_PORT.
start_databases() {
    local name packages=()
    for name in "$@"; do
        packages+=("${database_packages[$name]}")
    done
    ensure_packages "${packages[@]}"
    for name in "$@"; do
        say "Starting ${database_packages[$name]}"
        start_database "$name"
    done
}
