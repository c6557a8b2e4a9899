#!/bin/sh
# Runs docker-compose.yaml. docs/local-stack.md lists the STACK_* variables.
#
#   stack.sh up VERSION | down | compose ARGUMENT...
#
# The stack's files, .env and .stack/, go in STACK_HOME: by default the checkout.
set -eu

root=$(cd "$(dirname "$0")/../.." && pwd)
home=${STACK_HOME:-$root}
settings=$home/.env
out=$home/.stack
patience=300

die() {
	echo "$*" >&2
	exit 1
}

compose() {
	# shellcheck disable=SC2086 # program may be two words
	$program --project-name "$project" --file "$root/docker-compose.yaml" --env-file "$settings" "$@"
}

# saved NAME prints what an earlier `up` settled on.
saved() {
	[ ! -f "$settings" ] || sed -n "s/^$1='\(.*\)'\$/\1/p" "$settings"
}

# chosen NAME DEFAULT prints the variable, or else what was saved, or else the default.
chosen() {
	value=$(printenv "$1" || saved "$1")
	printf '%s\n' "${value:-$2}"
}

# setting NAME VALUE prints a line of .env.
setting() {
	case $2 in *\'*) die "$1 must not hold a quote." ;; esac
	printf "%s='%s'\n" "$1" "$2"
}

# file NAME DEFAULT is chosen for a file, and prints its full path.
file() {
	path=$(chosen "$1" "$2")
	[ -n "$path" ] || return 0
	[ -f "$path" ] || die "$1: $path is not a file."
	echo "$(cd "$(dirname "$path")" && pwd)/$(basename "$path")"
}

port() {
	number=$(chosen "$1" "$2")
	case $number in *[!0-9]* | 0* | ??????*) number=65536 ;; esac
	[ "$number" -le 65535 ] || die "$1 must be a port, from 1 to 65535."
	setting "$1" "$number"
}

# settle prints .env. Passwords, once made, are kept.
settle() {
	echo '# Written by `make up`, and removed by `make down`.'
	setting COMPOSE_PROJECT_NAME "$project"
	setting COMPOSE_PROFILES "$profile"
	setting STACK_CONFIG "$config"
	setting STACK_CONFIG_SUM "$(cksum <"$config")"
	setting STACK_KUBECONFIG "$own"
	setting STACK_NETWORK "$network"
	# On someone's real cluster, acting has to be asked for.
	dry=$(chosen STACK_DRY_RUN "${own:+true}")
	case $dry in true | false | '') ;; *) die 'STACK_DRY_RUN must be true or false.' ;; esac
	setting STACK_DRY_RUN "$dry"
	port STACK_KUBE_PORT 16443
	port STACK_NATS_PORT 14222
	for user in ADMIN PRODUCER RESTART CLEANUP ROUTE SUBSCRIBER; do
		password=$(chosen "STACK_${user}_PASSWORD" "$(od -An -N24 -tx1 /dev/urandom | tr -d ' \n')")
		setting "STACK_${user}_PASSWORD" "$password"
	done
	urls=nats://nats:4222
	if [ "$profile" = ha ]; then
		urls=$urls,nats://nats-2:4222,nats://nats-3:4222
		setting STACK_NATS_MODE cluster
		setting STACK_REPLICAS 3
	fi
	setting STACK_NATS_URL "$urls"
	setting STACK_SUBSCRIBER_URL "$(echo "$urls" | sed "s|//|//subscriber:$password@|g")"
}

# await returns once every container is healthy, or has done its job.
await() {
	deadline=$(($(date +%s) + patience))
	while :; do
		# shellcheck disable=SC2046 # one word for each container
		pending=$(docker inspect --format \
			'{{.Name}} {{.RestartCount}} {{.State.Status}} {{with index .State "Health"}}{{.Status}}{{else}}{{.State.ExitCode}}{{end}}' \
			$(docker ps --all --quiet --filter "label=com.docker.compose.project=$project") |
			grep -v -e ' running healthy$' -e ' exited 0$') || return 0
		if [ "$(date +%s)" -gt $deadline ] || echo "$pending" | grep -q -e ' exited ' -e ' [3-9] restarting '; then
			echo "$pending" | while read -r name _; do
				echo "${name#/} is not ready. Its last lines:"
				docker logs --tail 5 "$name" 2>&1
			done >&2
			die 'The stack did not come up. Mend the cause and run `make up` again, or run `make down`.'
		fi
		sleep 1
	done
}

# check_kubeconfig refuses what cannot work from inside a container.
check_kubeconfig() {
	! grep -Eq '^[ -]*server: "?https?://(127\.|localhost[:/]|\[::1\])' "$own" ||
		die "$own names a loopback address, which is not the same inside a container: see STACK_NETWORK in docs/local-stack.md."
	! grep -Eq '^[ -]*(exec|auth-provider):' "$own" ||
		die "$own signs in through a plugin, which the image lacks: give it a token instead."
	! grep -Eq '^[ -]*(certificate-authority|client-certificate|client-key|tokenFile):' "$own" ||
		die "$own refers to other files: make a whole one with \`kubectl config view --minify --flatten\`."
}

# join connects services to the network of a cluster that runs in Docker.
join() {
	for id in $(compose ps --quiet "$@"); do
		docker inspect --format '{{range $name, $_ := .NetworkSettings.Networks}}{{println $name}}{{end}}' "$id" |
			grep -qxF "$network" || docker network connect "$network" "$id"
	done
}

# prune removes the stack's earlier images, which are large. It fails while another prune runs.
prune() {
	docker image prune --force --filter label=io.secretbus.stack >/dev/null || true
}

up() {
	profile=${PROFILE:-$(saved COMPOSE_PROFILES)}
	[ "${profile:-ha}" = ha ] || die "There is no profile \"$profile\": the only one is ha."
	config=$(file STACK_CONFIG "$root/deploy/stack/secretbus.yaml")
	own=$(file STACK_KUBECONFIG '')
	network=$(chosen STACK_NETWORK '')
	[ -z "$own" ] || check_kubeconfig
	[ -z "$network" ] || docker network inspect "$network" >/dev/null || die "STACK_NETWORK: Docker has no network $network."
	if [ -f "$settings" ]; then
		before=$(saved STACK_KUBECONFIG)
		[ "$profile ${own:+own} $project" = "$(saved COMPOSE_PROFILES) ${before:+own} $(saved COMPOSE_PROJECT_NAME)" ] ||
			die 'The stack holds the log of another profile, cluster or project: run `make down` first.'
	fi
	next=$(settle)

	"$root/deploy/image.sh" stack "$project-stack" "$1"
	docker run --rm --network none --volume "$config:/etc/secretbus.yaml:ro" "$project-stack" \
		secretbus config check /etc/secretbus.yaml >/dev/null || die "Mend $config, which every user must be able to read."

	umask 077
	mkdir -p "$out"
	printf '%s\n' "$next" >"$settings"
	# Compose prefers a variable as it was typed to what was made of it.
	set -a
	# shellcheck disable=SC1090
	. "$settings"
	set +a
	if [ -n "$own" ]; then
		compose run --rm -T setup stackctl adopt <"$own"
		compose up --detach nats ${profile:+nats-2 nats-3} init
		# Made anew, since the kubeconfig may be.
		compose up --detach --no-deps --force-recreate producer ${profile:+producer-2} restart cleanup subscriber
		[ -z "$network" ] || join producer ${profile:+producer-2} restart cleanup
	else
		compose up --detach
		compose run --rm -T setup stackctl kubeconfig "https://127.0.0.1:$(saved STACK_KUBE_PORT)" </dev/null >"$out/kubeconfig"
	fi
	await
	prune

	{
		setting KUBECONFIG "${own:-$out/kubeconfig}"
		setting SECRETBUS_NATS "nats://127.0.0.1:$(saved STACK_NATS_PORT)"
		setting SECRETBUS_NATS_USER admin
		setting SECRETBUS_NATS_PASSWORD "$(saved STACK_ADMIN_PASSWORD)"
	} | sed 's/^/export /' >"$out/env"
	echo "The stack is up. To point kubectl and secretbus at it:  . $out/env"
	[ "$(saved STACK_DRY_RUN)" != true ] || echo 'The consumers only report what they would do. STACK_DRY_RUN=false lets them act.'
}

down() {
	[ -f "$settings" ] || settings=/dev/null
	compose --profile ha down --volumes --remove-orphans --timeout 1
	[ -z "$(docker images --quiet "$project-stack")" ] || docker rmi "$project-stack" >/dev/null
	prune
	rm -rf "$out" "$home/.env"
}

docker info >/dev/null 2>&1 || die 'No Docker engine answers: start one, or set DOCKER_HOST.'
if [ -n "${COMPOSE:-}" ]; then
	program=$COMPOSE
elif docker compose version >/dev/null 2>&1; then
	program='docker compose'
elif command -v docker-compose >/dev/null; then
	program=docker-compose
else
	die 'Neither `docker compose` nor `docker-compose` is installed.'
fi
[ ! -f "$settings" ] || [ -n "$(saved STACK_ADMIN_PASSWORD)" ] || die "$settings was not written by \`make up\`: move it away."
project=$(chosen COMPOSE_PROJECT_NAME secretbus)

case ${1:-} in
up) up "${2:-dev}" ;;
down) down ;;
compose) "$@" ;;
*) die 'usage: stack.sh up VERSION | down | compose ARGUMENT...' ;;
esac
