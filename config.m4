dnl Lets phpize and PIE build the extension. Cargo does the work: see Makefile.frag.

PHP_ARG_ENABLE([fiber_scheduler],
  [whether to enable fiber_scheduler],
  [AS_HELP_STRING([--enable-fiber_scheduler], [Enable fiber_scheduler])],
  [yes])

if test "$PHP_FIBER_SCHEDULER" != "no"; then
  AS_CASE([$host_os], [linux*], [], [AC_MSG_ERROR([fiber_scheduler runs only on Linux])])

  AS_IF([test "$($PHP_CONFIG --vernum)" -lt 80200],
    [AC_MSG_ERROR([fiber_scheduler needs PHP 8.2 or later])])

  AC_PATH_PROG([CARGO], [cargo], [], [$PATH$PATH_SEPARATOR$HOME/.cargo/bin])
  AS_IF([test -z "$CARGO"],
    [AC_MSG_ERROR([cargo was not found. Install Rust: see https://rustup.rs])])

  dnl ext-php-rs takes a path, not a name to look up, and runs in another folder.
  PHP_CONFIG=$(realpath --no-symlinks "$(command -v "$PHP_CONFIG")")

  PHP_ADD_BUILD_DIR([modules])
  PHP_SUBST([CARGO])
  PHP_SUBST([PHP_CONFIG])
  PHP_ADD_MAKEFILE_FRAGMENT([$abs_srcdir/Makefile.frag], [$abs_srcdir], [$abs_builddir])
fi
