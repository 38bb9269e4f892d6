package api

import (
	"context"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/access"
	"github.com/topicwarden/topicwarden/internal/event"
)

func classicGroupAPIs() []row {
	group := fieldRoles{"Group": groupID}
	retry := kerr.CoordinatorNotAvailable.Code
	return []row{{
		key: kmsg.JoinGroup, max: 9, serve: handle(joinGroup),
		needs:   needs{group: access.Read},
		request: fieldRoles{"Group": groupID, "Protocols.Name": harmless, "Protocols.Metadata": byHandler},
		reply:   fieldRoles{"LeaderID": harmless, "Members.ProtocolMetadata": byHandler},
		note:    "Subscriptions are mapped; user data and other protocol types are not touched",
	}, {
		key: kmsg.SyncGroup, max: 5, retryCode: retry, serve: handle(syncGroup),
		needs:   needs{group: access.Read},
		request: fieldRoles{"Group": groupID, "GroupAssignment.MemberAssignment": byHandler},
		reply:   fieldRoles{"MemberAssignment": byHandler},
		note:    "Assignments are mapped",
	}, {
		key: kmsg.Heartbeat, max: 4, request: group, inPlace: new(inPlace),
		needs: needs{group: access.Read},
	}, {
		key: kmsg.LeaveGroup, max: 5, request: group,
		needs: needs{group: access.Read},
	}, {
		key: kmsg.DescribeGroups, max: 6, serve: handle(describeGroups),
		needs:   needs{group: access.Describe},
		request: fieldRoles{"Groups": groupID},
		reply: fieldRoles{
			"Groups.Group": groupID, "Groups.Members.ProtocolMetadata": byHandler, "Groups.Members.MemberAssignment": byHandler,
		},
	}, {
		key: kmsg.ListGroups, max: 5,
		needs:   needs{group: access.Describe, orCluster: access.Describe},
		request: fieldRoles{"StatesFilter": harmless, "TypesFilter": harmless},
		reply:   fieldRoles{"Groups.Group": groupID, "Groups.GroupType": harmless},
	}, {
		key: kmsg.DeleteGroups, max: 3, request: fieldRoles{"Groups": groupID}, reply: fieldRoles{"Groups.Group": groupID},
		needs: needs{group: access.Delete}, serve: handle(deleteGroups),
	}}
}

// consumerProtocol is the protocol type whose bytes hold topic names that the broker reads: it expires the offsets
// of topics that a group is not subscribed to.
const consumerProtocol = "consumer"

// mapsPayloads reports whether the subscriptions and assignments of such a group hold names to map.
func (x *exchange) mapsPayloads(protocolType string) bool {
	return protocolType == consumerProtocol && !x.ns.config.Topics.Whole()
}

func joinGroup(x *exchange, request *kmsg.JoinGroupRequest) (kmsg.Response, error) {
	group, mapped := request.Group, x.mapsPayloads(request.ProtocolType)
	for i := range request.Protocols {
		if p := &request.Protocols[i]; mapped {
			var ok bool
			if p.Metadata, ok = mapSubscription(p.Metadata, x.physicalInPayload); !ok {
				return x.refuseAll(event.Refuse(kerr.InconsistentGroupProtocol, ""))
			}
		}
	}
	return relayThen(x, request, func(reply *kmsg.JoinGroupResponse) {
		if reply.ErrorCode == 0 {
			x.rememberProtocol(group, request.ProtocolType)
		}
		for i := range reply.Members {
			if m := &reply.Members[i]; mapped {
				m.ProtocolMetadata, _ = mapSubscription(m.ProtocolMetadata, x.ns.config.Topics.Logical)
			}
		}
	})
}

// physicalInPayload maps a name in a subscription or an assignment. One that cannot exist in the namespace is left out.
func (x *exchange) physicalInPayload(logical string) (string, bool) {
	physical, err := x.ns.config.Topics.Physical(logical)
	return physical, err == nil
}

// rememberProtocol notes a group's protocol type, which SyncGroup states only from v5.
func (s *Session) rememberProtocol(group, protocolType string) {
	const most = 16
	if s.protocolTypes == nil || len(s.protocolTypes) >= most {
		s.protocolTypes = map[string]string{}
	}
	s.protocolTypes[group] = protocolType
}

func syncGroup(x *exchange, request *kmsg.SyncGroupRequest) (kmsg.Response, error) {
	if x.ns.config.Topics.Whole() {
		return x.relay(request)
	}
	protocolType, r := x.protocolType(request)
	if r != nil {
		return x.refuseAll(r)
	}
	switch protocolType {
	case consumerProtocol:
	case "": // no classic group; if it is KIP-848's, the broker assigns by itself and ignores what is sent
		request.GroupAssignment = nil
	default:
		return x.relay(request)
	}
	for i := range request.GroupAssignment {
		a := &request.GroupAssignment[i]
		var ok bool
		if a.MemberAssignment, ok = mapAssignment(a.MemberAssignment, x.physicalInPayload); !ok {
			return x.refuseAll(event.Refuse(kerr.InconsistentGroupProtocol, ""))
		}
	}
	return relayThen(x, request, func(reply *kmsg.SyncGroupResponse) {
		reply.MemberAssignment, _ = mapAssignment(reply.MemberAssignment, x.ns.config.Topics.Logical)
	})
}

// protocolType finds out a group's protocol type: from the request, which the broker checks, or else from this
// connection's JoinGroup, or else by a look-up.
func (x *exchange) protocolType(request *kmsg.SyncGroupRequest) (protocolType string, r *event.Refusal) {
	if request.ProtocolType != nil {
		return *request.ProtocolType, nil
	}
	if known, ok := x.protocolTypes[request.Group]; ok {
		return known, nil
	}
	physical, r := x.physicalGroup(request.Group)
	if r != nil {
		return "", r
	}
	r = x.lookup(func(ctx context.Context) (err error) {
		protocolType, err = x.ns.cluster.ProtocolType(ctx, physical)
		return err
	})
	return protocolType, r
}

func describeGroups(x *exchange, request *kmsg.DescribeGroupsRequest) (kmsg.Response, error) {
	return relayThen(x, request, func(reply *kmsg.DescribeGroupsResponse) {
		for _, g := range reply.Groups {
			for i := range g.Members {
				if m := &g.Members[i]; x.mapsPayloads(g.ProtocolType) {
					m.ProtocolMetadata, _ = mapSubscription(m.ProtocolMetadata, x.ns.config.Topics.Logical)
					m.MemberAssignment, _ = mapAssignment(m.MemberAssignment, x.ns.config.Topics.Logical)
				}
			}
		}
	})
}
