//go:build interop

package access

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/access"
	"github.com/topicwarden/topicwarden/test/internal/harness"
	"github.com/topicwarden/topicwarden/test/internal/rig"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first seed of the comparison with Kafka's authorizer")
	seeds     = flag.Uint64("seeds", 1, "how many seeds to compare")
)

// requestsPerAPI is how often each principal sends each API under one seed.
const requestsPerAPI = 4

// comparison puts the same requests to a broker and to a namespace, which have the same resources and the same ACLs.
type comparison struct {
	*rand.Rand
	t              *testing.T
	kafka, gateway *side
	apis           []kmsg.ApiVersionsResponseApiKey
	names          int    // how many temporary ones have been made
	user           string // who sends the requests now
	compared       int
	reported       map[string]bool
	// denied and passed are the APIs for which Kafka has given that kind of answer.
	denied, passed map[kmsg.Key]bool
}

func answersAreThoseOfKafkasAuthorizer(t *testing.T, kafka *harness.Kafka) {
	c := &comparison{t: t, reported: map[string]bool{}, denied: map[kmsg.Key]bool{}, passed: map[kmsg.Key]bool{}}
	c.kafka, c.gateway = startSides(t, kafka)
	for _, api := range rig.Ask[*kmsg.ApiVersionsResponse](c.gateway.conn(admin), &kmsg.ApiVersionsRequest{}).ApiKeys {
		key := kmsg.Key(api.ApiKey)
		if _, sent := c.requests()[key]; sent {
			c.apis = append(c.apis, api)
		} else if !slices.Contains(notCompared(), key) {
			t.Errorf("the gateway serves %s, and this test does not send it", key.Name())
		}
	}
	c.Rand = rand.New(rand.NewPCG(*firstSeed, 1))
	c.denyEachOperation()
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		t.Log("seed", seed)
		c.Rand = rand.New(rand.NewPCG(seed, 0))
		c.compareACLCalls()
		c.giveACLs()
		for _, c.user = range principals() {
			for _, api := range c.apis {
				for i := range requestsPerAPI {
					c.compare(c.newQuestion(kmsg.Key(api.ApiKey), c.version(api, i)))
				}
			}
		}
	}
	for key := range c.requests() {
		if !c.passed[key] || !c.denied[key] && !slices.Contains(neverDenied(), key) {
			t.Errorf("%s proves too little: Kafka allowed it: %t, and denied it: %t", key.Name(), c.passed[key], c.denied[key])
		}
	}
	t.Logf("compared %d requests of %d APIs", c.compared, len(c.apis))
}

// version is the newest, then the oldest, then any.
func (c *comparison) version(api kmsg.ApiVersionsResponseApiKey, i int) int16 {
	if api.ApiKey == kmsg.Produce.Int16() {
		api.MinVersion = 3 // Kafka advertises older ones, and does not serve them
	}
	switch i {
	case 0:
		return api.MaxVersion
	case 1:
		return api.MinVersion
	}
	return api.MinVersion + int16(c.IntN(int(api.MaxVersion-api.MinVersion)+1))
}

// denyEachOperation leaves nothing to chance: each principal lacks one operation, on one of a request's names at a time,
// and then on the cluster.
func (c *comparison) denyEachOperation() {
	operations := []access.Operation{
		access.Read, access.Write, access.Create, access.Delete, access.Alter, access.Describe, access.DescribeConfigs, access.AlterConfigs,
	}
	sweep := func(denied string, kinds []access.ResourceType, questions ...[3]string) {
		var acls []kmsg.CreateACLsRequestCreation
		for i, user := range principals() {
			for _, kind := range kinds {
				all, but := allow(user, access.All, "*"), deny(user, operations[i], denied)
				all.ResourceType, but.ResourceType, but.ResourcePatternType = kind, kind, kmsg.ACLResourcePatternTypePrefixed
				if kind == access.Cluster {
					all.ResourceName = denied
				}
				acls = append(acls, all, but)
			}
		}
		c.replaceACLs(acls)
		for _, c.user = range principals() {
			for _, api := range c.apis {
				for _, names := range questions {
					c.compare(&question{kmsg.Key(api.ApiKey), api.MaxVersion, []string{names[0]}, []string{names[1]}, []string{names[2]}})
				}
			}
		}
	}
	sweep("ab", []access.ResourceType{access.Topic, access.Group, access.TransactionalID},
		[3]string{"ab", "a", "a"}, [3]string{"a", "ab", "a"}, [3]string{"a", "a", "ab"})
	sweep(access.ClusterName, []access.ResourceType{access.Cluster}, [3]string{"a", "a", "a"})
}

func (c *comparison) compare(q *question) {
	c.compareRequest(c.user, q, c.requests()[q.key](q))
	if q.key == kmsg.DeleteGroups || q.key == kmsg.OffsetDelete {
		c.kafka.commitOffsets()
		c.gateway.commitOffsets()
	}
}

// compareRequest sends a request to both sides, and reports each kind of difference once.
func (c *comparison) compareRequest(user string, q *question, request kmsg.Request) {
	request.SetVersion(q.version)
	key := kmsg.Key(request.Key())
	want, got := c.kafka.ask(user, request), c.gateway.ask(user, request)
	c.compared++
	if want.hasDenial() {
		c.denied[key] = true
	} else {
		c.passed[key] = true
	}
	if maps.Equal(want, got) || isDocumented(q, want, got) {
		return
	}
	want, got = want.without(got), got.without(want)
	if kind := fmt.Sprint(key, want.values(), got.values()); !c.reported[kind] {
		c.reported[kind] = true
		c.t.Errorf("%s v%d by %s, with topics %q, groups %q and transactional ids %q\n  Kafka: %.500s\ngateway: %.500s",
			key.Name(), q.version, user, q.topics, q.groups, q.transactionalIDs, want, got)
	}
}

func pick[T any](c *comparison, choices ...T) T { return choices[c.IntN(len(choices))] }

// randomACL is a valid ACL. Most allow and many are broad, or few requests would pass all of their checks.
func (c *comparison) randomACL() kmsg.CreateACLsRequestCreation {
	acl := allow(pick(c, principals()...), access.Operation(2+c.IntN(11)), pick(c, "*", "*", "*", "a", "a", "ab", "b", "a.", "b-", "a.share"))
	acl.ResourceType = pick(c, access.Topic, access.Topic, access.Topic, access.Group, access.Group, access.TransactionalID, access.Cluster)
	acl.Operation = pick(c, acl.Operation, acl.Operation, access.All, pick(c, access.Read, access.Write, access.Describe))
	acl.Host = pick(c, "*", "*", "*", pick(c, "127.0.0.1", "127.0.0.0/24", "127.0.0.3/30", "0.0.0.0/0", "127.0.0.2", "127.0.1.0/24", "::/0", "localhost"))
	if acl.ResourceType == access.Cluster {
		acl.ResourceName = access.ClusterName
	}
	if c.IntN(2) == 0 && (acl.ResourceName != "*" || c.IntN(5) == 0) {
		acl.ResourcePatternType = kmsg.ACLResourcePatternTypePrefixed
	}
	if c.IntN(7) == 0 {
		acl.PermissionType = kmsg.ACLPermissionTypeDeny
	}
	if c.IntN(30) == 0 {
		acl.Principal = pick(c, "User:*", "User:*", "Group:u1", "User:u*")
	}
	return acl
}

func (c *comparison) randomFilter() kmsg.DeleteACLsRequestFilter {
	acl := c.randomACL()
	return kmsg.DeleteACLsRequestFilter{
		ResourceType:        pick(c, acl.ResourceType, kmsg.ACLResourceTypeAny, pick(c, acl.ResourceType, kmsg.ACLResourceTypeDelegationToken, kmsg.ACLResourceTypeUser)),
		ResourceName:        pick(c, nil, nil, &acl.ResourceName, &acl.ResourceName, new("abc"), new("")),
		ResourcePatternType: pick(c, acl.ResourcePatternType, kmsg.ACLResourcePatternTypeAny, kmsg.ACLResourcePatternTypeMatch),
		Principal:           pick(c, nil, nil, &acl.Principal),
		Host:                pick(c, nil, nil, &acl.Host),
		Operation:           pick(c, acl.Operation, kmsg.ACLOperationAny, kmsg.ACLOperationAny),
		PermissionType:      pick(c, acl.PermissionType, kmsg.ACLPermissionTypeAny),
	}
}

func describeRequest(f kmsg.DeleteACLsRequestFilter) *kmsg.DescribeACLsRequest {
	return &kmsg.DescribeACLsRequest{
		ResourceType: f.ResourceType, ResourceName: f.ResourceName, ResourcePatternType: f.ResourcePatternType,
		Principal: f.Principal, Host: f.Host, Operation: f.Operation, PermissionType: f.PermissionType,
	}
}

// giveACLs replaces the ACLs of both sides with random ones.
func (c *comparison) giveACLs() {
	var acls []kmsg.CreateACLsRequestCreation
	for range 16 * len(principals()) {
		acls = append(acls, c.randomACL())
	}
	// Some may do all that is not denied, so that a request which needs several permissions often lacks just one.
	for i, user := range principals()[:4] {
		for _, kind := range []access.ResourceType{access.Topic, access.Group, access.TransactionalID} {
			acls = append(acls, allow(user, access.All, "*"))
			acls[len(acls)-1].ResourceType = kind
		}
		for range 3 * i {
			acl := c.randomACL()
			acl.Principal, acl.PermissionType = "User:"+user, kmsg.ACLPermissionTypeDeny
			acls = append(acls, acl)
		}
	}
	c.replaceACLs(acls)
}

func (c *comparison) replaceACLs(acls []kmsg.CreateACLsRequestCreation) {
	acls = append(acls, harmlessACL())
	for _, s := range []*side{c.kafka, c.gateway} {
		deleteAll(s.conn(admin))
		wantCode(c.t, "the ACLs", create(s.conn(admin), acls...), nil)
	}
	c.awaitSameACLs()
}

// harmlessACL is always there, so that creating it changes nothing.
func harmlessACL() kmsg.CreateACLsRequestCreation { return allow("nobody", access.Read, "a") }

// awaitSameACLs waits for the broker, which learns of a change after the controller has answered.
func (c *comparison) awaitSameACLs() {
	all := describeRequest(everyACL())
	all.Version = 3
	harness.Eventually(c.t, func() error {
		if want, got := c.kafka.ask(admin, all), c.gateway.ask(admin, all); !maps.Equal(want, got) {
			return fmt.Errorf("only Kafka has %s; only the gateway has %s", want.without(got), got.without(want))
		}
		return nil
	})
}

// compareACLCalls has an administrator send invalid ACLs, and filters of every kind.
func (c *comparison) compareACLCalls() {
	send := func(request kmsg.Request, about string) {
		c.compareRequest(admin, &question{key: kmsg.Key(request.Key()), version: pick[int16](c, 1, 2, 3), topics: []string{about}}, request)
	}
	for about, acl := range oddACLs() {
		send(&kmsg.CreateACLsRequest{Creations: []kmsg.CreateACLsRequestCreation{harmlessACL(), acl}}, about)
	}
	c.giveACLs()
	for range 200 {
		send(describeRequest(c.randomFilter()), "a filter")
	}
	unknown := everyACL()
	unknown.Operation = 99
	send(describeRequest(unknown), unsupported)
	send(&kmsg.DeleteACLsRequest{Filters: []kmsg.DeleteACLsRequestFilter{unknown}}, unsupported)
	for range 15 {
		send(&kmsg.DeleteACLsRequest{Filters: []kmsg.DeleteACLsRequestFilter{c.randomFilter(), c.randomFilter()}}, "two filters")
	}
	c.awaitSameACLs()
}

// oddACLs are invalid, or look as if they were.
func oddACLs() map[string]kmsg.CreateACLsRequestCreation {
	type acl = kmsg.CreateACLsRequestCreation
	edits := map[string]func(*acl){
		"no name":                         func(a *acl) { a.ResourceName = "" },
		"an illegal name":                 func(a *acl) { a.ResourceName = "not legal" },
		"another cluster":                 func(a *acl) { a.ResourceType = access.Cluster },
		unsupported + " two-phase commit": func(a *acl) { a.Operation = 15 },
		"tokens":                          func(a *acl) { a.Operation = kmsg.ACLOperationCreateTokens },
		unsupported + " any type":         func(a *acl) { a.ResourceType = kmsg.ACLResourceTypeAny },
		unsupported + " match":            func(a *acl) { a.ResourcePatternType = kmsg.ACLResourcePatternTypeMatch },
		unsupported + " any operation":    func(a *acl) { a.Operation = kmsg.ACLOperationAny },
		unsupported + " any permission":   func(a *acl) { a.PermissionType = kmsg.ACLPermissionTypeAny },
		unsupported + " operation 99":     func(a *acl) { a.Operation = 99 },
	}
	for _, principal := range []string{"", "u1", "User:", ":u1", "User:a:b"} {
		edits["principal "+principal] = func(a *acl) { a.Principal = principal }
	}
	for _, host := range []string{"", "a host", "10.0.0.0/33", "10.0.0/8", "10.0.0.0/", "/", "10.1.2.3/8", "2001:db8::/32", "::/129", "::ffff:10.0.0.0/104"} {
		edits["host "+host] = func(a *acl) { a.Host = host }
	}
	acls := map[string]acl{}
	for about, edit := range edits {
		a := harmlessACL()
		edit(&a)
		acls[about] = a
	}
	return acls
}
