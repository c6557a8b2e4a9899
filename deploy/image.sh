#!/bin/sh
# Builds a container image from static binaries, with nothing pulled.
#
#   image.sh product|stack NAME VERSION
#
# ARCH is the processor to build for: by default the Docker engine's.
# CA_ROOTS is the PEM file of roots to trust: by default this machine's.
set -eu

target=$1 image=$2 version=$3
cd "$(dirname "$0")/.."

die() {
	echo "$*" >&2
	exit 1
}

[ -n "$image" ] || die 'Name the image: make image IMAGE=registry.example.com/secretbus:TAG'
engine=$(docker version --format '{{.Server.Arch}}') || die 'No Docker engine answers: start one, or set DOCKER_HOST.'
arch=${ARCH:-$engine}

roots=${CA_ROOTS:-}
for file in /etc/ssl/certs/ca-certificates.crt /etc/pki/tls/certs/ca-bundle.crt /etc/ssl/ca-bundle.pem /etc/ssl/cert.pem; do
	[ -n "$roots" ] || [ ! -r "$file" ] || roots=$file
done
grep -qs 'BEGIN CERTIFICATE' "$roots" || die "No CA roots in \"$roots\": set CA_ROOTS to a PEM file of them."

context=$(mktemp -d)
trap 'rm -rf "$context"' EXIT
trap 'exit 1' HUP INT TERM

build() {
	CGO_ENABLED=0 GOOS=linux GOARCH=$arch go build -ldflags "-s -w -X main.version=$version" -o "$context/$1" "$2"
}

tool() {
	TOOL_PLATFORM=linux/$arch integration/tools/install.sh "$2"
	cp "bin/linux-$arch/$2" "$context/$1/"
}

mkdir -p "$context/product/usr/local/bin" "$context/product/etc/ssl/certs" "$context/owned/data"
cp deploy/Dockerfile "$context"
cat "$roots" >"$context/product/etc/ssl/certs/ca-certificates.crt"
build product/usr/local/bin/secretbus ./cmd/secretbus
tool product/usr/local/bin nats-server

if [ "$target" = stack ]; then
	build stack/usr/local/bin/subscriber ./examples/subscriber
	build stack/usr/local/bin/stackctl ./deploy/stack/stackctl
	for name in etcd kube-apiserver kubectl; do
		tool stack/usr/local/bin $name
	done
	mkdir -p "$context/stack/etc/stack" "$context/stack/etc/nats"
	cp deploy/stack/nats-*.conf deploy/stack/rbac.yaml "$context/stack/etc/stack"
	cp deploy/nats/secretbus.conf "$context/stack/etc/nats"
	for party in apiserver admin producer restart cleanup; do
		mkdir -p "$context/parties/$party"
	done
fi

chmod -R u=rwX,go=rX "$context"
docker build --quiet --platform "linux/$arch" --target "$target" --build-arg "VERSION=$version" --tag "$image" "$context" >/dev/null
echo "Built $image: secretbus $version for linux/$arch."
