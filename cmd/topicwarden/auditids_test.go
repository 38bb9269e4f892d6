package main

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/config"
	"github.com/topicwarden/topicwarden/internal/snapshot"
)

const rulesOnIDs = `
namespaces:
  acme: { tenant: acme, policies: [house], patterns: { group: "{tenant}-{group}", transactional_id: "{tenant}-{transactional.id}" } }
policies:
  house:
    naming: { style: lowercase }
    groups: { style: lowercase }
    transactional_ids: { suffix: -tx }
`

// withIDs returns a fixture in which acme has one id of each kind that breaks rulesOnIDs, and one that does not.
func withIDs(t *testing.T) *fixture {
	e := newFixture(t)
	e.configure(rulesOnIDs)
	e.create("acme-orders", 1)
	for _, group := range []string{"acme-Legacy_Group", "acme-fine", "Nobodys"} {
		e.commit(group)
	}
	for _, id := range []string{"acme-copier", "acme-fine-tx"} {
		request := kmsg.NewPtrInitProducerIDRequest()
		request.TransactionalID, request.TransactionTimeoutMillis = &id, 60_000
		if reply, err := request.RequestWith(t.Context(), e.client); err != nil || reply.ErrorCode != 0 {
			t.Fatal(reply, err)
		}
	}
	return e
}

// commit brings a group into being.
func (e *fixture) commit(group string) {
	var offsets kadm.Offsets
	offsets.AddOffset("acme-orders", 0, 0, -1)
	if err := kadm.NewClient(e.client).CommitAllOffsets(e.t.Context(), group, offsets); err != nil {
		e.t.Fatal(err)
	}
}

func TestAuditJudgesIDsOrSaysThatItDidNot(t *testing.T) {
	e := withIDs(t)
	e.run(0, "audit").says("The rules under groups and transactional_ids were left out")
	if got := decodeReport[auditReport](e.run(0, "audit", "-o", "json")); len(got.LeftOut) != 2 || got.IDs != nil {
		t.Errorf("got %+v", got)
	}
	e.run(1, "audit", "--groups").says("acme Legacy_Group groups.style", "acme copier transactional_ids.suffix",
		"4 ids checked: 2 compliant, 0 tolerated by a baseline, 2 in violation", "violations found in 2 ids")
	var got []string
	for _, id := range decodeReport[auditReport](e.run(1, "audit", "--groups", "-o", "json")).IDs.Items {
		got = append(got, id.Kind+" "+id.Physical)
	}
	if want := "[group acme-Legacy_Group transactional_id acme-copier]"; fmt.Sprint(got) != want {
		t.Errorf("got %s, want %s", got, want)
	}

	e.configure(auditedTenants)
	if got := e.run(1, "audit"); strings.Contains(got.stdout, "left out") {
		t.Errorf("with no rules on ids:\n%s", got.stdout)
	}
}

func TestABaselineKeepsExactlyTheRecordedIDsInUse(t *testing.T) {
	e := withIDs(t)
	e.create("acme-Legacy_Topic", 1)
	e.configure(rulesOnIDs + "    baseline: known.yaml\n")
	e.run(0, "audit", "--groups", "--write-baseline", e.path("known.yaml")).says("the offences of 1 topic and 2 ids")
	e.run(0, "audit", "--write-baseline", e.path("known.yaml")) // which did not look at the ids, and so must keep them
	e.run(0, "audit", "--groups").says("4 ids checked: 2 compliant, 2 tolerated")

	cfg, err := config.Load(e.path("config.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	judge := snapshot.Open((*snapshot.Sealed)(cfg)).Namespace("acme").Judge
	if judge.Group("Legacy_Group") != nil || judge.TransactionalID("copier") != nil {
		t.Error("a recorded id is refused")
	}
	if judge.Group("Legacy_Topic") == nil || judge.Write("Legacy_Group") == nil || judge.TransactionalID("Legacy_Group") == nil {
		t.Error("an entry for one kind of name is taken for another")
	}

	e.commit("acme-Newcomer")
	e.run(1, "audit", "--groups").says("acme Newcomer groups.style", "1 in violation")
	if _, err := kadm.NewClient(e.client).DeleteGroup(t.Context(), "acme-Legacy_Group"); err != nil {
		t.Fatal(err)
	}
	e.run(0, "audit", "--groups", "--write-baseline", e.path("known.yaml"))
	if text, _ := os.ReadFile(e.path("known.yaml")); strings.Contains(string(text), "Legacy_Group") {
		t.Errorf("a group that is gone is still recorded:\n%s", text)
	}
}

func TestAuditDoesNotPassIDsThatItMayNotSee(t *testing.T) {
	for want, denial := range map[string]kmsg.Response{
		`groups ["acme-*"]`: &kmsg.DescribeGroupsResponse{
			Groups: []kmsg.DescribeGroupsResponseGroup{{ErrorCode: kerr.GroupAuthorizationFailed.Code}},
		},
		`transactional ids ["acme-*"]`: &kmsg.DescribeTransactionsResponse{
			TransactionStates: []kmsg.DescribeTransactionsResponseTransactionState{{ErrorCode: kerr.TransactionalIDAuthorizationFailed.Code}},
		},
	} {
		e := newFixture(t)
		e.configure(rulesOnIDs)
		e.fake.ControlKey(denial.Key(), func(request kmsg.Request) (kmsg.Response, error, bool) {
			e.fake.KeepControl()
			denial.SetVersion(request.GetVersion())
			return denial, nil, true
		})
		e.run(1, "audit", "--groups").says("namespace acme: the cluster's login needs Describe on the " + want)
		e.run(0, "audit", "--groups", "--visible-only").says("0 ids checked")
	}
}
