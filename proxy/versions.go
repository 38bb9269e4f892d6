package proxy

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/cluster"
	"github.com/topicwarden/topicwarden/internal/event"
)

// versionsTTL is how long a broker's versions are reused. A broker takes longer than that to restart with others.
const versionsTTL = time.Second

// versionsBeforeLogin answers ApiVersions for a client that has no upstream connection yet, since its login decides
// the credentials of that.
func (c *conn) versionsBeforeLogin(asked kmsg.Request) (kmsg.Response, error) {
	u := c.generation.clusters[c.listenerConfig().Cluster.Name]
	shared, err := u.versions.get(c.node, c.askVersions)
	if err != nil {
		return nil, event.Fail(event.UpstreamUnreachable, fmt.Errorf("asking for the broker's versions: %w", err))
	}
	reply := *shared
	reply.Version, reply.ApiKeys = asked.GetVersion(), slices.Clone(shared.ApiKeys)
	// The gateway serves SASL here, whatever the broker has.
	for _, own := range []kmsg.Request{new(kmsg.SASLHandshakeRequest), new(kmsg.SASLAuthenticateRequest)} {
		reply.ApiKeys = slices.DeleteFunc(reply.ApiKeys, func(k kmsg.ApiVersionsResponseApiKey) bool { return k.ApiKey == own.Key() })
		reply.ApiKeys = append(reply.ApiKeys, kmsg.ApiVersionsResponseApiKey{ApiKey: own.Key(), MaxVersion: own.MaxVersion()})
	}
	return &reply, nil
}

// askVersions asks on a connection of its own, which needs no login. On the gateway's own client the request would
// wait behind every namespace's look-ups.
func (c *conn) askVersions() (*kmsg.ApiVersionsResponse, error) {
	for _, version := range []int16{3, 0} { // the first that lists features, and the one that every broker has
		request := &kmsg.ApiVersionsRequest{Version: version, ClientSoftwareName: "topicwarden", ClientSoftwareVersion: "unknown"}
		answer, err := c.callOnce(c.node, request, cluster.LookupTimeout)
		if err != nil {
			return nil, err
		}
		if reply := answer.(*kmsg.ApiVersionsResponse); reply.ErrorCode != kerr.UnsupportedVersion.Code {
			return reply, kerr.ErrorForCode(reply.ErrorCode)
		}
	}
	return nil, kerr.UnsupportedVersion
}

// versionsCache holds each broker's versions, so that clients which have not logged in cost a broker one connection a
// second between them. The zero value is ready.
type versionsCache struct {
	mu     sync.Mutex
	byNode map[int32]cachedVersions
}

type cachedVersions struct {
	reply *kmsg.ApiVersionsResponse
	until time.Time
}

// get returns a node's versions, which the caller must not change. The first caller to find them old asks again, and
// meanwhile the others get the old ones.
func (v *versionsCache) get(node int32, ask func() (*kmsg.ApiVersionsResponse, error)) (*kmsg.ApiVersionsResponse, error) {
	if reply := v.reuse(node); reply != nil {
		return reply, nil
	}
	reply, err := ask()
	v.mu.Lock()
	defer v.mu.Unlock()
	if err != nil {
		delete(v.byNode, node)
		return nil, err
	}
	if v.byNode == nil {
		v.byNode = map[int32]cachedVersions{}
	}
	v.byNode[node] = cachedVersions{reply, time.Now().Add(versionsTTL)}
	return reply, nil
}

// reuse returns a node's versions, or nil if the caller is to ask for them.
func (v *versionsCache) reuse(node int32) *kmsg.ApiVersionsResponse {
	v.mu.Lock()
	defer v.mu.Unlock()
	cached, known := v.byNode[node]
	if known && time.Now().After(cached.until) {
		v.byNode[node] = cachedVersions{cached.reply, time.Now().Add(versionsTTL)}
		return nil
	}
	return cached.reply
}
