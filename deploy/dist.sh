#!/bin/sh
# Builds release archives and their checksums.
#
#   dist.sh VERSION DIRECTORY OS/ARCH...
set -eu

version=$1
mkdir -p "$2"
out=$(cd "$2" && pwd)
shift 2
cd "$(dirname "$0")/.."

case $version in
'' | *[!A-Za-z0-9._+-]*)
	echo "VERSION \"$version\" cannot be part of a file's name: use letters, digits and . _ + -" >&2
	exit 1
	;;
esac

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
trap 'exit 1' HUP INT TERM
umask 022

if tar --version | grep -q GNU; then
	owner='--owner=0 --group=0 --numeric-owner'
else
	owner='--uid 0 --gid 0 --numeric-owner'
fi

for platform; do
	name=secretbus_${version}_${platform%/*}_${platform#*/}
	echo "Building $name" >&2
	CGO_ENABLED=0 GOOS=${platform%/*} GOARCH=${platform#*/} \
		go build -ldflags "-s -w -X main.version=$version" -o "$work/$name/secretbus" ./cmd/secretbus
	for extra in README.md LICENSE docs deploy/chart deploy/nats deploy/presets deploy/alerts; do
		[ -e "$extra" ] || continue
		mkdir -p "$work/$name/$(dirname "$extra")"
		cp -RL "$extra" "$work/$name/$extra"
	done
	# shellcheck disable=SC2086 # owner is several words
	COPYFILE_DISABLE=1 tar -C "$work" $owner -czf "$work/$name.tar.gz" "$name"
done

cd "$work"
if command -v sha256sum >/dev/null; then
	sha256sum -- *.tar.gz >SHA256SUMS
else
	shasum -a 256 -- *.tar.gz >SHA256SUMS
fi
# The directory never holds an archive that its checksums do not cover.
rm -f "$out"/secretbus_*.tar.gz
mv -- *.tar.gz SHA256SUMS "$out"
cat "$out/SHA256SUMS"
