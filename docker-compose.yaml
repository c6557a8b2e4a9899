# A local stack: `make up`, `make smoke`, `make down`. See docs/local-stack.md.
#
# `make up` builds the image, and writes passwords and ports to .env. After that,
# plain `docker compose` or `docker-compose` commands work too.

x-service: &service
  image: ${COMPOSE_PROJECT_NAME:-secretbus}-stack
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped

x-check: &check
  interval: 3s
  timeout: 10s
  retries: 10
  start_period: 2m

x-ready: &ready
  <<: *check
  test: [CMD, stackctl, probe, "http://127.0.0.1:8080/readyz"]

x-prepared: &prepared
  init: {condition: service_completed_successfully}
  rbac: {condition: service_completed_successfully}

x-bus: &bus
  SECRETBUS_NATS: ${STACK_NATS_URL:-nats://nats:4222}

x-component: &component
  <<: *bus
  # The name that the NATS permissions are written for.
  SECRETBUS_CLUSTER: default
  SECRETBUS_CONFIG: /etc/secretbus.yaml
  # Has `make up` replace the container when that file has changed.
  STACK_CONFIG_SUM: ${STACK_CONFIG_SUM:-}
  SECRETBUS_KUBECONFIG: /data/kubeconfig
  SECRETBUS_LISTEN: ":8080"
  SECRETBUS_LOG_FORMAT: text
  SECRETBUS_DRY_RUN: ${STACK_DRY_RUN:-false}

x-config: &config ${STACK_CONFIG:-./deploy/stack/secretbus.yaml}:/etc/secretbus.yaml:ro

# Quoted, since NATS parses a variable's value.
x-passwords: &passwords
  NATS_ADMIN_PASSWORD: "'${STACK_ADMIN_PASSWORD:-}'"
  NATS_PRODUCER_PASSWORD: "'${STACK_PRODUCER_PASSWORD:-}'"
  NATS_RESTART_PASSWORD: "'${STACK_RESTART_PASSWORD:-}'"
  NATS_CLEANUP_PASSWORD: "'${STACK_CLEANUP_PASSWORD:-}'"
  NATS_SUBSCRIBER_PASSWORD: "'${STACK_SUBSCRIBER_PASSWORD:-}'"
  NATS_ROUTE_PASSWORD: "'${STACK_ROUTE_PASSWORD:-}'"

x-nats: &nats
  <<: *service
  environment:
    <<: *passwords
    NATS_ROUTES: >-
      ["nats://route:${STACK_ROUTE_PASSWORD:-}@nats:6222",
      "nats://route:${STACK_ROUTE_PASSWORD:-}@nats-2:6222",
      "nats://route:${STACK_ROUTE_PASSWORD:-}@nats-3:6222"]
  depends_on:
    setup: {condition: service_completed_successfully}
  healthcheck:
    <<: *check
    test: [CMD, stackctl, probe, "http://127.0.0.1:8222/healthz?js-server-only=true"]

x-producer: &producer
  <<: *service
  command: secretbus produce --key-file /data/key
  environment:
    <<: *component
    SECRETBUS_NATS_USER: producer
    SECRETBUS_NATS_PASSWORD: ${STACK_PRODUCER_PASSWORD:-}
  volumes: [*config, "producer:/data:ro"]
  depends_on: *prepared
  healthcheck: *ready

services:
  # Makes certificates, kubeconfigs and the fingerprint key, once. Each party's
  # go in a volume of its own.
  setup:
    <<: *service
    restart: "no"
    command: stackctl setup
    network_mode: none
    environment: *passwords
    volumes:
      - apiserver:/parties/apiserver
      - admin:/parties/admin
      - producer:/parties/producer
      - restart:/parties/restart
      - cleanup:/parties/cleanup

  # It has no authentication, so only the API server can reach it.
  etcd:
    <<: *service
    command: >-
      etcd --data-dir /data/etcd --log-level warn
      --listen-client-urls http://0.0.0.0:2379 --advertise-client-urls http://etcd:2379
    networks: [etcd]
    volumes: ["etcd:/data"]
    healthcheck:
      <<: *check
      test: [CMD, stackctl, probe, "http://127.0.0.1:2379/health"]

  apiserver:
    <<: *service
    command: >-
      kube-apiserver --etcd-servers http://etcd:2379 --authorization-mode RBAC
      --tls-cert-file /data/server.crt --tls-private-key-file /data/server.key --client-ca-file /data/ca.crt
      --service-account-issuer https://apiserver:6443
      --service-account-key-file /data/accounts.key --service-account-signing-key-file /data/accounts.key
      --advertise-address 127.0.0.1 --endpoint-reconciler-type none --service-cluster-ip-range 10.96.0.0/16
      --disable-admission-plugins ServiceAccount --profiling=false --shutdown-watch-termination-grace-period 1s
    networks: [default, etcd]
    ports: ["127.0.0.1:${STACK_KUBE_PORT:-16443}:6443"]
    volumes: ["apiserver:/data:ro"]
    depends_on:
      setup: {condition: service_completed_successfully}
      etcd: {condition: service_started}
    healthcheck:
      <<: *check
      test: [CMD, stackctl, probe, "https://127.0.0.1:6443/readyz", /data/ca.crt]

  rbac:
    <<: *service
    restart: "no"
    command: kubectl --kubeconfig /data/kubeconfig apply --server-side --validate=false -f /etc/stack/rbac.yaml
    volumes: ["admin:/data:ro"]
    depends_on:
      apiserver: {condition: service_healthy}

  nats:
    <<: *nats
    command: nats-server --config /etc/stack/nats-${STACK_NATS_MODE:-single}.conf --store_dir /data --name nats
    ports: ["127.0.0.1:${STACK_NATS_PORT:-14222}:4222"]
    volumes: ["nats:/data"]

  # Only admin may create the streams.
  init:
    <<: *service
    restart: "no"
    command: secretbus init --wait --replicas ${STACK_REPLICAS:-1}
    environment:
      <<: *bus
      SECRETBUS_NATS_USER: admin
      SECRETBUS_NATS_PASSWORD: ${STACK_ADMIN_PASSWORD:-}
    depends_on:
      nats: {condition: service_started}

  producer: *producer

  restart:
    <<: *service
    command: secretbus consume restart
    environment:
      <<: *component
      SECRETBUS_NATS_USER: restart
      SECRETBUS_NATS_PASSWORD: ${STACK_RESTART_PASSWORD:-}
    volumes: [*config, "restart:/data:ro"]
    depends_on: *prepared
    healthcheck: *ready

  cleanup:
    <<: *service
    command: secretbus consume cleanup
    environment:
      <<: *component
      SECRETBUS_NATS_USER: cleanup
      SECRETBUS_NATS_PASSWORD: ${STACK_CLEANUP_PASSWORD:-}
    volumes: [*config, "cleanup:/data:ro"]
    depends_on: *prepared
    healthcheck: *ready

  # examples/subscriber: it prints a line for each event.
  subscriber:
    <<: *service
    command: subscriber -listen :8080
    environment:
      NATS_URL: ${STACK_SUBSCRIBER_URL:-}
    depends_on:
      init: {condition: service_completed_successfully}
    healthcheck: *ready

  # Start these with `make up PROFILE=ha`, which also has nats join them.
  nats-2:
    <<: *nats
    profiles: [ha]
    command: nats-server --config /etc/stack/nats-${STACK_NATS_MODE:-needs-make-up-PROFILE=ha}.conf --store_dir /data --name nats-2
    volumes: ["nats-2:/data"]

  nats-3:
    <<: *nats
    profiles: [ha]
    command: nats-server --config /etc/stack/nats-${STACK_NATS_MODE:-needs-make-up-PROFILE=ha}.conf --store_dir /data --name nats-3
    volumes: ["nats-3:/data"]

  producer-2:
    <<: *producer
    profiles: [ha]

networks:
  default: {}
  etcd: {internal: true}

volumes:
  admin: {}
  apiserver: {}
  cleanup: {}
  etcd: {}
  nats: {}
  nats-2: {}
  nats-3: {}
  producer: {}
  restart: {}
