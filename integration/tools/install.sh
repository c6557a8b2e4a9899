#!/bin/sh
# Puts one development tool in bin/, built from a pinned Go module.
#
#   install.sh NAME                   a tool listed below
#   install.sh NAME PACKAGE@VERSION   any other Go program
#
# Builds are static, and are kept in SECRETBUS_TOOLS_CACHE under a key made from
# their pins, so every clone shares them. kube-apiserver, etcd and kubectl are
# taken from KUBEBUILDER_ASSETS when it has them. With TOOL_PLATFORM=OS/ARCH, a
# tool pinned in a go.mod is built for that platform, and goes in bin/OS-ARCH/.
set -eu

golangci_lint=v2.15.0
nats_cli=v0.5.0

name=${1:?usage: install.sh NAME [PACKAGE@VERSION]}
cd "$(dirname "$0")/../.."
root=$PWD
cache=${SECRETBUS_TOOLS_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/secretbus/tools}

host=$(go env GOHOSTOS)/$(go env GOHOSTARCH)
platform=${TOOL_PLATFORM:-$host}
bin=$root/bin${TOOL_PLATFORM:+/${platform%/*}-${platform#*/}}

link() {
	mkdir -p "$bin"
	[ "$1" -ef "$bin/$name" ] || ln -sf "$1" "$bin/$name"
}

# pinned GO.MOD MODULE prints the required version without asking the network.
pinned() {
	awk -v module="$2" '$1 == module && $2 ~ /^v/ {print $2; found = 1} END {exit !found}' "$1"
}

case $name in
kube-apiserver | etcd | kubectl)
	if [ "$platform" = "$host" ] && [ -n "${KUBEBUILDER_ASSETS:-}" ] && [ -x "$KUBEBUILDER_ASSETS/$name" ]; then
		link "$(cd "$KUBEBUILDER_ASSETS" && pwd)/$name"
		exit
	fi
	;;
esac

# module is the directory whose go.mod pins the package, unless the package
# carries its own version.
module=
ldflags='-s -w'
case $name in
kube-apiserver | kubectl)
	module=integration/tools
	package=k8s.io/kubernetes/cmd/$name
	version=$(pinned $module/go.mod k8s.io/kubernetes)
	minor=${version#v1.}
	stamp=k8s.io/component-base/version
	ldflags="$ldflags -X $stamp.gitVersion=$version -X $stamp.gitMajor=1 -X $stamp.gitMinor=${minor%%.*}"
	;;
etcd)
	module=integration/tools
	package=go.etcd.io/etcd/server/v3
	version=$(pinned $module/go.mod $package)
	;;
nats-server) # the same release that secretbus embeds
	module=.
	package=github.com/nats-io/nats-server/v2
	version=$(pinned go.mod $package)
	;;
nats)
	version=$nats_cli
	package=github.com/nats-io/natscli/nats@$version
	;;
golangci-lint)
	version=$golangci_lint
	package=github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$version
	;;
*)
	package=${2:?$name is not a known tool: give its PACKAGE@VERSION too}
	version=${package##*@}
	;;
esac

key=$({
	echo "$package $ldflags"
	case $module in
	integration/tools) cat $module/go.mod $module/go.sum ;;
	'') go env GOVERSION ;; # a linter cannot read code for a newer Go than built it
	esac
} | cksum | cut -d ' ' -f 1)
GOOS=${platform%/*}
GOARCH=${platform#*/}
export GOOS GOARCH CGO_ENABLED=0 GOWORK=off

mkdir -p "$cache"
tool=$(cd "$cache" && pwd)/$name-$version-$GOOS-$GOARCH-$key

if [ ! -x "$tool" ]; then
	case $name in
	kube-apiserver) takes='about 7 minutes' ;;
	*) takes='a minute or two' ;;
	esac
	echo "Downloading and compiling $name $version: $takes on two cores, once. It is kept in $cache." >&2

	# Renaming comes last, so an interrupted or concurrent build spoils nothing.
	work=$(mktemp -d "$tool.XXXXXX")
	trap 'rm -rf "$work"' EXIT
	trap 'exit 1' HUP INT TERM
	if [ -n "$module" ]; then
		go -C "$module" build -ldflags "$ldflags" -o "$work/$name" "$package"
	else
		GOBIN=$work go install -ldflags "$ldflags" "$package"
	fi
	mv "$work"/* "$tool"
fi
link "$tool"
