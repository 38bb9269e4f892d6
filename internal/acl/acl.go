// Package acl computes the broker's ACLs that confine a principal to one namespace, so that the confinement
// holds even for a client that bypasses the gateway.
package acl

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/snapshot"
	"github.com/topicwarden/topicwarden/naming"
)

// Binding is one ACL, for any host.
type Binding struct {
	Principal  string                      `json:"principal"`
	Permission kmsg.ACLPermissionType      `json:"permission"`
	Operation  kmsg.ACLOperation           `json:"operation"`
	Resource   kmsg.ACLResourceType        `json:"resource"`
	Pattern    kmsg.ACLResourcePatternType `json:"pattern"`
	Name       string                      `json:"name"`
}

// Principals returns the principals that the broker sees for the clients of some namespaces and for no others, sorted.
func Principals(s *snapshot.Snapshot, namespaces ...*snapshot.Namespace) []string {
	var principals []string
	for _, ns := range namespaces {
		for _, name := range userNames(s, ns) {
			principals = append(principals, "User:"+name)
		}
	}
	slices.Sort(principals)
	return slices.Compact(principals)
}

// userNames returns a namespace's own upstream user and, where logins are relayed, the names that it lists without a wildcard.
func userNames(s *snapshot.Snapshot, ns *snapshot.Namespace) []string {
	var principals []string
	if own, shared := ns.Upstream.SASL, ns.Cluster.Upstream.SASL; own != nil && own.Username != "" && (shared == nil || own.Username != shared.Username) {
		principals = append(principals, own.Username)
	}
	relayed := slices.ContainsFunc(s.Listeners, func(l *snapshot.Listener) bool {
		return l.Relays() && l.Serves(ns)
	})
	for _, principal := range ns.Principals {
		if relayed && !strings.ContainsAny(principal.String(), `*?\`) {
			principals = append(principals, principal.String())
		}
	}
	return principals
}

func checkPrincipal(principal string) error {
	if kind, name, _ := strings.Cut(principal, ":"); kind == "" || name == "" {
		return fmt.Errorf("principal %q must have a type and a name, as in User:orders-app", principal)
	}
	return nil
}

// Confine returns the ACLs that give a principal, such as User:orders, its namespace and nothing else.
func Confine(ns *snapshot.Namespace, principal string) ([]Binding, error) {
	if err := checkPrincipal(principal); err != nil {
		return nil, err
	}
	var bindings []Binding
	for kind, resource := range []kmsg.ACLResourceType{
		naming.Topic:           kmsg.ACLResourceTypeTopic,
		naming.Group:           kmsg.ACLResourceTypeGroup,
		naming.TransactionalID: kmsg.ACLResourceTypeTransactionalId,
	} {
		more, err := confineKind(ns.Mapper(naming.Kind(kind)), Binding{Principal: principal, Resource: resource})
		if err != nil {
			return nil, fmt.Errorf("ACLs cannot confine namespace %s: %w", ns.Name, err)
		}
		bindings = append(bindings, more...)
	}
	for _, name := range slices.Sorted(maps.Keys(ns.Borrows)) {
		if ns.Borrows[name].Writable {
			physical, _ := ns.Topics.Physical(name) // an alias always has one
			bindings = append(bindings, Binding{
				Principal: principal, Permission: kmsg.ACLPermissionTypeAllow, Operation: kmsg.ACLOperationWrite,
				Resource: kmsg.ACLResourceTypeTopic, Pattern: kmsg.ACLResourcePatternTypeLiteral, Name: physical,
			})
		}
	}
	return bindings, nil
}

// confineKind returns the ACLs for one kind of resource: a prefixed one for the pattern, and literal ones for aliases.
func confineKind(m *naming.Mapper, template Binding) ([]Binding, error) {
	pattern := m.Pattern()
	if pattern.Prefix == "" || pattern.Suffix != "" {
		return nil, fmt.Errorf("they match by prefix alone, so the pattern %s would need a prefix and no suffix", m)
	}
	var bindings []Binding
	add := func(permission kmsg.ACLPermissionType, name string, operations ...kmsg.ACLOperation) {
		for _, operation := range operations {
			b := template
			b.Permission, b.Name, b.Operation = permission, name, operation
			bindings = append(bindings, b)
		}
	}
	template.Pattern = kmsg.ACLResourcePatternTypePrefixed
	add(kmsg.ACLPermissionTypeAllow, pattern.Prefix, kmsg.ACLOperationAll)

	template.Pattern = kmsg.ACLResourcePatternTypeLiteral
	aliases := m.Aliases()
	for _, logical := range slices.Sorted(maps.Keys(aliases)) {
		alias := aliases[logical]
		switch inside := strings.HasPrefix(alias.Name, pattern.Prefix); {
		case alias.Name == "*":
			return nil, fmt.Errorf(`alias %q leads to "*", which in an ACL means every name`, logical)
		case inside && alias.ReadOnly:
			add(kmsg.ACLPermissionTypeDeny, alias.Name, kmsg.ACLOperationWrite, kmsg.ACLOperationCreate,
				kmsg.ACLOperationDelete, kmsg.ACLOperationAlter, kmsg.ACLOperationAlterConfigs)
		case alias.ReadOnly:
			add(kmsg.ACLPermissionTypeAllow, alias.Name, kmsg.ACLOperationRead, kmsg.ACLOperationDescribeConfigs)
		case !inside:
			add(kmsg.ACLPermissionTypeAllow, alias.Name, kmsg.ACLOperationAll)
		}
	}
	return bindings, nil
}

// Apply creates the ACLs. Those that exist already are left as they are, and none is ever removed.
func Apply(ctx context.Context, broker kmsg.Requestor, bindings []Binding) error {
	request := kmsg.NewPtrCreateACLsRequest()
	for _, b := range bindings {
		request.Creations = append(request.Creations, kmsg.CreateACLsRequestCreation{
			Principal: b.Principal, Host: "*", PermissionType: b.Permission, Operation: b.Operation,
			ResourceType: b.Resource, ResourcePatternType: b.Pattern, ResourceName: b.Name,
		})
	}
	response, err := request.RequestWith(ctx, broker)
	if err != nil {
		return err
	}
	if len(response.Results) != len(bindings) {
		return fmt.Errorf("the broker answered for %d of %d ACLs", len(response.Results), len(bindings))
	}
	var failures []error
	for i, result := range response.Results {
		switch err := kerr.ErrorForCode(result.ErrorCode); {
		case errors.Is(err, kerr.ClusterAuthorizationFailed):
			return fmt.Errorf("the cluster's login needs ALTER on the cluster to create ACLs: %w", err)
		case errors.Is(err, kerr.SecurityDisabled):
			return fmt.Errorf("the cluster has no authorizer: %w", err)
		case err != nil:
			failures = append(failures, fmt.Errorf("%s %q for %s: %w", bindings[i].Resource, bindings[i].Name, bindings[i].Principal, err))
		}
	}
	return errors.Join(failures...)
}
