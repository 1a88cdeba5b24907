name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    name: PHP ${{ matrix.php }} ${{ matrix.threads }}
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        php: ['8.2', '8.3', '8.4', '8.5', '8.6']
        threads: [nts]
        include:
          - { php: '8.2', threads: nts, lint: true }
          - { php: '8.4', threads: zts }
    steps:
      - uses: actions/checkout@v4
      - uses: shivammathur/setup-php@v2
        with:
          php-version: ${{ matrix.php }}
          extensions: curl, intl, mbstring, mysqli, pcntl, pdo_mysql, pdo_pgsql, pgsql, posix, redis, soap, sockets, xml
          coverage: none
        env:
          phpts: ${{ matrix.threads }}
      - name: Build as users do
        run: |
          sudo apt-get update
          sudo apt-get install -y --no-install-recommends clang libclang-dev
          phpize
          ./configure
          make
          sudo make install
          php -d extension=fiber_scheduler --ri fiber_scheduler
      - name: Get Revolt, for the driver's tests
        run: composer install --working-dir=php --ignore-platform-req=ext-fiber_scheduler
      - name: Test that build
        run: scripts/test ${{ !matrix.lint && '--no-lint' || '' }}
        env:
          FIBER_SCHEDULER_SO: modules/fiber_scheduler.so
      - uses: actions/upload-artifact@v4
        with:
          name: fiber_scheduler-php${{ matrix.php }}-${{ matrix.threads }}-linux-x86_64
          path: modules/fiber_scheduler.so
          if-no-files-found: error

  checks:
    name: ${{ matrix.name }}
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        include:
          - { name: Debian unstable, run: scripts/debian scripts/check-c && scripts/debian scripts/test tests }
          - { name: Valgrind, run: scripts/test --valgrind --unsafe }
          - { name: Fuzz and soak, run: scripts/fuzz --short && scripts/fuzz --callbacks --short && scripts/soak --short && scripts/demo }
    steps:
      - uses: actions/checkout@v4
      - run: ${{ matrix.run }}
        env:
          TEST_JOBS: 2

  docker:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        file: [Dockerfile, Dockerfile.alpine]
    steps:
      - uses: actions/checkout@v4
      - run: docker build --file ${{ matrix.file }} --tag php-fiber-scheduler .
      - run: docker run --rm php-fiber-scheduler php -r '(new Scheduler())->all([fn () => usleep(1000)]);'
