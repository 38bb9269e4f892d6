package config

import (
	"cmp"
	"math"
	"time"

	"github.com/topicwarden/topicwarden/internal/snapshot"
	"github.com/topicwarden/topicwarden/internal/yamlfile"
)

const (
	defaultMaxFrame     = 100 << 20 // a broker's own socket.request.max.bytes
	defaultBufferMemory = 256 << 20
	defaultConnections  = 20_000
	defaultIdleTimeout  = 10 * time.Minute // a broker's own connections.max.idle.ms
	defaultDrainTimeout = 25 * time.Second // inside the 30 seconds that Kubernetes gives a pod
	smallestMaxFrame    = 1 << 10
)

func (l *loader) readAdmin(n yamlfile.Node) snapshot.Admin {
	m := n.Mapping()
	defer m.Close()
	var admin snapshot.Admin
	addressNode := m.Require("address")
	if at := readAddress(addressNode); at.port != 0 {
		l.recordPort(addressNode, "admin", at)
		admin.Address = at.String()
	}
	admin.Token, _ = readSecret(m, "token")
	admin.Activity = m.Get("activity").Bool()
	admin.Pprof = m.Get("pprof").Bool()
	admin.CompactMetrics = m.Get("metrics").OneOf("full", "compact") == "compact"
	return admin
}

func (l *loader) readAudit(n yamlfile.Node) snapshot.Audit {
	m := n.Mapping()
	defer m.Close()
	audit := snapshot.Audit{File: m.Get("file").Path()}
	for _, item := range m.Get("webhooks").Items() {
		audit.Webhooks = append(audit.Webhooks, l.readWebhooks(item)...)
	}
	return audit
}

func readLimits(n yamlfile.Node) snapshot.Limits {
	m := n.Mapping()
	defer m.Close()
	limits := snapshot.Limits{
		MaxRequest:   readSize(m.Get("max_request"), smallestMaxFrame, math.MaxInt32, defaultMaxFrame),
		MaxReply:     readSize(m.Get("max_reply"), smallestMaxFrame, math.MaxInt32, defaultMaxFrame),
		Connections:  m.Get("connections").Int(1, math.MaxInt32, defaultConnections),
		IdleTimeout:  readDuration(m.Get("idle_timeout"), time.Millisecond, defaultIdleTimeout),
		DrainTimeout: readDuration(m.Get("drain_timeout"), time.Millisecond, defaultDrainTimeout),
	}
	// Room for one request of the largest size is reserved, so that the oldest request can always finish. The other
	// requests need room for one too.
	least, memory := 2*limits.MaxRequest, m.Get("buffer_memory")
	limits.BufferMemory = readSize(memory, 1, math.MaxInt, max(defaultBufferMemory, least))
	if limits.BufferMemory < least {
		memory.Errorf("%s must be at least twice max_request, which makes %s; raise it or lower max_request",
			memory.Quoted(), formatSize(least))
	}
	return limits
}

func readLog(n yamlfile.Node) snapshot.Log {
	m := n.Mapping()
	defer m.Close()
	return snapshot.Log{
		Level:  cmp.Or(m.Get("level").OneOf("debug", "info", "warn", "error"), "info"),
		Format: cmp.Or(m.Get("format").OneOf("auto", "console", "json"), "auto"),
	}
}
