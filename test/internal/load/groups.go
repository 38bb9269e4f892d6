package load

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// sessionTimeout lets a member outlast the pauses between runs.
const sessionTimeout = 5 * time.Minute

// member is the only member of a classic consumer group.
type member struct {
	group, id  string
	generation int32
}

// join makes a new group, whose name starts with "bench-". It waits for a coordinator that is still starting.
func (c *conn) join(topics []string) (member, error) {
	for deadline := time.Now().Add(timeout); ; time.Sleep(100 * time.Millisecond) {
		m, err := c.tryJoin("bench-"+rand.Text()[:12], topics)
		if err == nil {
			return m, nil
		}
		if !kerr.IsRetriable(err) || time.Now().After(deadline) {
			return m, fmt.Errorf("joining a group: %w", err)
		}
	}
}

func (c *conn) tryJoin(group string, topics []string) (member, error) {
	// The first look-up makes the broker create its topic of offsets.
	found, err := exchange[*kmsg.FindCoordinatorResponse](c, &kmsg.FindCoordinatorRequest{Version: 3, CoordinatorKey: group})
	if err := cmp.Or(err, replyError(found.ErrorCode, found.ErrorMessage)); err != nil {
		return member{}, err
	}
	// Up to v3, one JoinGroup is enough to get a member id.
	joined, err := exchange[*kmsg.JoinGroupResponse](c, &kmsg.JoinGroupRequest{
		Version: 3, Group: group, ProtocolType: "consumer",
		SessionTimeoutMillis: int32(sessionTimeout.Milliseconds()), RebalanceTimeoutMillis: int32(timeout.Milliseconds()),
		Protocols: []kmsg.JoinGroupRequestProtocol{{Name: "range", Metadata: (&kmsg.ConsumerMemberMetadata{Topics: topics}).AppendTo(nil)}},
	})
	if err := cmp.Or(err, replyError(joined.ErrorCode, nil)); err != nil {
		return member{}, err
	}
	m := member{group, joined.MemberID, joined.Generation}
	synced, err := exchange[*kmsg.SyncGroupResponse](c, &kmsg.SyncGroupRequest{
		Version: 3, Group: group, MemberID: m.id, Generation: m.generation,
		GroupAssignment: []kmsg.SyncGroupRequestGroupAssignment{{MemberID: m.id, MemberAssignment: new(kmsg.ConsumerMemberAssignment).AppendTo(nil)}},
	})
	return m, cmp.Or(err, replyError(synced.ErrorCode, nil))
}
