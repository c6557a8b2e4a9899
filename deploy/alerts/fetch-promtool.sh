#!/bin/sh
# Puts Debian's promtool in bin/. The package is only unpacked: installing it
# would start a Prometheus server.
set -eu
bin=$(cd "$(dirname "$0")/../.." && pwd)/bin
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# From Debian 13 on, promtool has a package of its own.
download() { apt-get download promtool 2>/dev/null || apt-get download prometheus; }
download || { apt-get update && download; }

dpkg-deb --fsys-tarfile ./*.deb | tar -x ./usr/bin/promtool
mkdir -p "$bin"
mv usr/bin/promtool "$bin/promtool"
