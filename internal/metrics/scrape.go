package metrics

import "github.com/prometheus/client_golang/prometheus"

// Scrape takes the samples of one scrape. It serves values that are kept outside the Prometheus client, either
// because the data lane counts them or because they are only looked up.
type Scrape struct {
	// One of these is set: out for a scrape, descs where a registry only asks which metrics there are.
	out   chan<- prometheus.Metric
	descs chan<- *prometheus.Desc
}

// Family is a metric that a Scrape can be given samples of.
type Family struct {
	out  chan<- prometheus.Metric
	desc *prometheus.Desc
	kind prometheus.ValueType
}

// OnScrape has every scrape call collect, and nothing else call it, so collect may do look-ups. The registry does not
// learn its metrics' names in advance.
func (m *Metrics) OnScrape(collect func(Scrape)) {
	m.Registry.MustRegister(uncheckedCollector{collect})
}

// register is OnScrape for a function that names the same metrics on every call. A registry also calls it to learn
// those names, which is how it detects a clash.
func (m *Metrics) register(collect func(Scrape)) { m.Registry.MustRegister(collector(collect)) }

type collector func(Scrape)

func (c collector) Describe(descs chan<- *prometheus.Desc) { c(Scrape{descs: descs}) }
func (c collector) Collect(out chan<- prometheus.Metric)   { c(Scrape{out: out}) }

type uncheckedCollector struct{ collector }

func (uncheckedCollector) Describe(chan<- *prometheus.Desc) {}

// Counter names a counter, without the common prefix.
func (s Scrape) Counter(name, help string, labels ...string) Family {
	return s.family(prometheus.CounterValue, name, help, labels...)
}

// Gauge names a gauge, without the common prefix.
func (s Scrape) Gauge(name, help string, labels ...string) Family {
	return s.family(prometheus.GaugeValue, name, help, labels...)
}

func (s Scrape) family(kind prometheus.ValueType, name, help string, labels ...string) Family {
	desc := prometheus.NewDesc(prefix+name, help, labels, nil)
	if s.descs != nil {
		s.descs <- desc
	}
	return Family{s.out, desc, kind}
}

// Set gives one series its value.
func (f Family) Set(value float64, labels ...string) {
	f.send(prometheus.NewConstMetric(f.desc, f.kind, value, labels...))
}

// send passes a sample on. A bad one is sent as an invalid metric, which the HTTP handler logs while it serves the
// rest.
func (f Family) send(metric prometheus.Metric, err error) {
	if f.out == nil {
		return
	}
	if err != nil {
		metric = prometheus.NewInvalidMetric(f.desc, err)
	}
	f.out <- metric
}
