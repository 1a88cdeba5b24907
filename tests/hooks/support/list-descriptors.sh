#!/bin/sh
# Stands in for sendmail.
cat >/dev/null
ls -l "/proc/$$/fd" >"$FD_LIST"
