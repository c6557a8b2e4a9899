package operate

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/secretbus/secretbus/internal/bus"
	"github.com/secretbus/secretbus/schema"
)

// scrapeTimeout is well inside Prometheus's default of 10 s.
const scrapeTimeout = 3 * time.Second

var (
	upDesc       = busDesc("up", "1 if JetStream answered during this scrape.")
	eventsDesc   = busDesc("stream_events", "Events in the log.")
	bytesDesc    = busDesc("stream_bytes", "Size of the log.")
	fillDesc     = busDesc("stream_fill_ratio", "Used share of the nearest limit on the log or its account. Missing with no limit.")
	producerDesc = busDesc("producer_alive", "1 if a cluster whose events this process reads has a live producer.", "source_cluster")
)

func busDesc(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("secretbus_bus_"+name, help, labels, nil)
}

type collector struct {
	bus     *bus.Bus
	sources []string // subject tokens of clusters
}

// NewCollector reports on the bus itself, which it asks at each scrape.
// subjects are the filters for the events that this process reads.
func NewCollector(b *bus.Bus, subjects []string) prometheus.Collector {
	var sources []string
	for _, subject := range subjects {
		cluster, _, _ := strings.Cut(strings.TrimPrefix(subject, strings.TrimSuffix(schema.EventSubjects, ">")), ".")
		if cluster != "*" && cluster != ">" && !slices.Contains(sources, cluster) {
			sources = append(sources, cluster)
		}
	}
	return collector{b, sources}
}

func (collector) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{upDesc, eventsDesc, bytesDesc, fillDesc, producerDesc} {
		out <- desc
	}
}

func (c collector) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), scrapeTimeout)
	defer cancel()
	err := c.ask(ctx, func(desc *prometheus.Desc, value float64, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
	})
	out <- prometheus.MustNewConstMetric(upDesc, prometheus.GaugeValue, oneIf(err == nil))
}

func (c collector) ask(ctx context.Context, gauge func(*prometheus.Desc, float64, ...string)) error {
	stream, err := measureStream(ctx, c.bus)
	if err != nil {
		return err
	}
	gauge(eventsDesc, float64(stream.Events))
	gauge(bytesDesc, float64(stream.Bytes))
	if stream.Fill != nil {
		gauge(fillDesc, *stream.Fill)
	}
	for _, cluster := range c.sources {
		// The newest heartbeat takes one read, where a list would take a consumer.
		// When one of several replicas signs off, this is 0 until the next beat.
		newest, err := c.bus.Clusters.Get(ctx, cluster+".producer.*")
		if err != nil {
			return err
		}
		gauge(producerDesc, oneIf(newest.Value != nil), cluster)
	}
	return nil
}

func oneIf(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}
