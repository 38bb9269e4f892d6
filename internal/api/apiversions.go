package api

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/internal/wire"
)

func connectionAPIs() []row {
	// A listener that has a login answers SASL before the table is asked. One that has none answers as a broker's
	// plaintext listener does.
	noLogin := func(x *exchange, _ kmsg.Request) (kmsg.Response, error) {
		return x.refuseAll(event.Refuse(kerr.IllegalSaslState, "this listener has no SASL login"))
	}
	return []row{{
		key: kmsg.ApiVersions, max: 5, serve: handle(apiVersions),
		request: fieldRoles{"ClientSoftwareName": harmless, "ClientSoftwareVersion": harmless},
		reply:   fieldRoles{"SupportedFeatures.Name": harmless, "FinalizedFeatures.Name": harmless},
		note:    "What both the gateway and that broker serve",
	}, {
		key: kmsg.SASLHandshake, max: 1, serve: noLogin,
		request: fieldRoles{"Mechanism": harmless}, reply: fieldRoles{"SupportedMechanisms": harmless},
		note: "Relayed or answered, as the listener's `sasl.mode` says",
	}, {
		key: kmsg.SASLAuthenticate, max: 2, serve: noLogin,
		request: fieldRoles{"SASLAuthBytes": harmless}, reply: fieldRoles{"SASLAuthBytes": harmless},
		note: "Relayed or answered, as the listener's `sasl.mode` says",
	}}
}

// apiVersions is the same for every namespace, since clients ask before they log in.
func apiVersions(x *exchange, request *kmsg.ApiVersionsRequest) (kmsg.Response, error) {
	x.noteSoftware(request)
	return relayThen(x, request, x.offerVersions)
}

// VersionsBeforeLogin answers ApiVersions on a connection that has no namespace yet, from what ask learns of the broker.
func (s *Session) VersionsBeforeLogin(h *wire.Header, frame []byte, ask func(kmsg.Request) (kmsg.Response, error)) (kmsg.Response, error) {
	if !s.table.row(h.Key).serves(h.Version) {
		return s.table.unsupportedVersion(), nil
	}
	request, err := s.Decode(h, frame)
	if err != nil {
		return nil, err
	}
	s.noteSoftware(request.(*kmsg.ApiVersionsRequest))
	reply, err := ask(request)
	if err != nil {
		return nil, err
	}
	s.offerVersions(reply.(*kmsg.ApiVersionsResponse))
	return reply, nil
}

// offerVersions turns a broker's list of APIs into the gateway's.
func (s *Session) offerVersions(reply *kmsg.ApiVersionsResponse) {
	for _, key := range []kmsg.Key{kmsg.DescribeACLs, kmsg.CreateACLs, kmsg.DeleteACLs} {
		listed := slices.ContainsFunc(reply.ApiKeys, func(k kmsg.ApiVersionsResponseApiKey) bool { return k.ApiKey == key.Int16() })
		if s.HasStore && !listed && reply.ErrorCode == 0 {
			reply.ApiKeys = append(reply.ApiKeys, kmsg.ApiVersionsResponseApiKey{ApiKey: key.Int16(), MaxVersion: s.table.row(key.Int16()).max})
		}
	}
	s.table.keepServedVersions(reply)
}

// keepServedVersions cuts a broker's list of APIs down to what the gateway serves.
func (t *Table) keepServedVersions(reply *kmsg.ApiVersionsResponse) {
	var keys []kmsg.ApiVersionsResponseApiKey
	for _, k := range reply.ApiKeys {
		r := t.row(k.ApiKey)
		if r == nil || r.audience == nobody || r.unknownPath != nil || max(k.MinVersion, r.min) > min(k.MaxVersion, r.max) {
			continue
		}
		k.MinVersion, k.MaxVersion = max(k.MinVersion, r.min), min(k.MaxVersion, r.max)
		if r.key == kmsg.Produce {
			k.MinVersion = 0 // KAFKA-18659
		}
		keys = append(keys, k)
	}
	reply.ApiKeys = keys
}

// unsupportedVersion answers an ApiVersions that is newer than the gateway's, in v0's layout (KIP-511).
func (t *Table) unsupportedVersion() *kmsg.ApiVersionsResponse {
	r := t.row(int16(kmsg.ApiVersions))
	reply := kmsg.NewPtrApiVersionsResponse()
	reply.ErrorCode = kerr.UnsupportedVersion.Code
	reply.ApiKeys = []kmsg.ApiVersionsResponseApiKey{{ApiKey: int16(r.key), MinVersion: r.min, MaxVersion: r.max}}
	return reply
}
