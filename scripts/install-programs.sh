#!/bin/sh
# Installs the programs that some tests need. Where one cannot be had, those tests fail and the others still run.
as_root=
[ "$(id -u)" = 0 ] || as_root='sudo -n'

has_chromium() { command -v chromium >/dev/null; }
has_postgresql() { ls /usr/lib/postgresql/*/bin/initdb >/dev/null 2>&1; }

# Takes Debian's package, and the tests that need it.
provide() {
  "has_$1" && return
  if command -v apt-get >/dev/null; then
    echo "Installing $1 for the $2 tests" >&2
    $as_root apt-get -qq update &&
      $as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-install-recommends "$1" >/dev/null
  fi
  "has_$1" || echo "Could not install $1. Install it, or the $2 tests will fail." >&2
}

provide chromium browser
provide postgresql dbt
