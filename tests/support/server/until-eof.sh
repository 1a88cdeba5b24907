#!/bin/sh
# Runs a command until standard input closes, which it does however the test ends.
"$@" </dev/null >/dev/null 2>&1 &
read -r _
kill -KILL $! 2>/dev/null
wait 2>/dev/null
