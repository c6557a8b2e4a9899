package main

import (
	"fmt"
	"net/http"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/secretbus/secretbus/consumer"
)

// healthServer stays healthy while NATS is away, since a restart would not
// help. It is ready while the consumer is receiving or standing by.
func healthServer(c *consumer.Consumer, nc *nats.Conn, metrics prometheus.Gatherer) *http.Server {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprintln(w, "ok")
	})
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		select {
		case <-c.Ready():
			if nc.IsConnected() {
				_, _ = fmt.Fprintln(w, "ok")
				return
			}
		default:
		}
		http.Error(w, "waiting for NATS", http.StatusServiceUnavailable)
	})
	mux.Handle("GET /metrics", promhttp.HandlerFor(metrics, promhttp.HandlerOpts{}))
	return &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second}
}
