name: Release

on:
  push:
    tags: ['v*']
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    name: PHP ${{ matrix.php }} ${{ matrix.threads }} ${{ matrix.libc }} on ${{ matrix.runner }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    # Alpine is untested, and must not hold back the other archives.
    continue-on-error: ${{ matrix.libc == 'musl' }}
    strategy:
      fail-fast: false
      matrix:
        php: ['8.2', '8.3', '8.4', '8.5', '8.6']
        threads: [cli, zts]
        libc: [glibc, musl]
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        if: matrix.libc == 'glibc'
        with:
          micromamba-binary-path: ${{ runner.temp }}/tools/micromamba
      - name: Build, install and try the archive in the official image
        run: |
          docker run --rm --volume "$PWD:/project" --volume "$RUNNER_TEMP/tools:/tools" --workdir /project \
            "php:$PHP_VERSION-$VARIANT" sh .ci/release-in-image
        env:
          PHP_VERSION: ${{ matrix.php }}
          VARIANT: ${{ matrix.threads }}-${{ matrix.libc == 'musl' && 'alpine' || 'trixie' }}
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.php }}-${{ matrix.threads }}-${{ matrix.libc }}-${{ matrix.runner }}
          path: dist/
          if-no-files-found: error

  attach:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - name: Attach the archives
        # PIE looks for the tag in their names, so the pattern fails if Cargo.toml has another version.
        run: |
          sha256sum --check ./*.sha256
          gh release view "$GITHUB_REF_NAME" || gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes
          gh release upload --clobber "$GITHUB_REF_NAME" php_fiber_scheduler-"$GITHUB_REF_NAME"_*
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
