package metrics

import "github.com/prometheus/client_golang/prometheus"

// Scrape takes the samples of one scrape. It serves values that are kept outside the Prometheus client, either
// because the data lane counts them or because they are only looked up.
type Scrape struct{ out chan<- prometheus.Metric }

// Family is a metric that a Scrape can be given samples of.
type Family struct {
	out  chan<- prometheus.Metric
	desc *prometheus.Desc
	kind prometheus.ValueType
}

// OnScrape has every scrape call collect.
func (m *Metrics) OnScrape(collect func(Scrape)) { m.Registry.MustRegister(collector(collect)) }

type collector func(Scrape)

// Describe sends nothing, since the families depend on what has happened by the time of the scrape.
func (collector) Describe(chan<- *prometheus.Desc) {}

func (c collector) Collect(out chan<- prometheus.Metric) { c(Scrape{out}) }

// Counter names a counter, without the common prefix.
func (s Scrape) Counter(name, help string, labels ...string) Family {
	return s.family(prometheus.CounterValue, name, help, labels...)
}

// Gauge names a gauge, without the common prefix.
func (s Scrape) Gauge(name, help string, labels ...string) Family {
	return s.family(prometheus.GaugeValue, name, help, labels...)
}

func (s Scrape) family(kind prometheus.ValueType, name, help string, labels ...string) Family {
	return Family{s.out, prometheus.NewDesc(prefix+name, help, labels, nil), kind}
}

// Set gives one series its value.
func (f Family) Set(value float64, labels ...string) {
	f.send(prometheus.NewConstMetric(f.desc, f.kind, value, labels...))
}

// send lets a bad sample fail alone: the handler logs it and serves the rest.
func (f Family) send(metric prometheus.Metric, err error) {
	if err != nil {
		metric = prometheus.NewInvalidMetric(f.desc, err)
	}
	f.out <- metric
}
