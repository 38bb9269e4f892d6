package access

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// MaxACLs is how many ACLs one namespace may have.
	MaxACLs = 20_000
	// maxText is the most bytes in an ACL's name, principal or host.
	maxText = 1024
	// wildcard is the name or host, and after userType the principal, that stands for any.
	wildcard = "*"
	userType = "User:"
)

// ACL allows or denies one operation to one principal, as Kafka's do. The JSON is part of the store's format.
type ACL struct {
	Type       ResourceType                `json:"resource_type"`
	Name       string                      `json:"resource_name"`
	Pattern    kmsg.ACLResourcePatternType `json:"pattern_type"`
	Principal  string                      `json:"principal"` // with its type, such as User:ci
	Host       string                      `json:"host"`
	Operation  Operation                   `json:"operation"`
	Permission kmsg.ACLPermissionType      `json:"permission"`
}

// Check says why an ACL cannot be stored, if it cannot.
func (a ACL) Check() error {
	switch {
	case !slices.Contains([]ResourceType{Topic, Group, TransactionalID, Cluster}, a.Type):
		return fmt.Errorf("a namespace has no resources of type %s", a.Type)
	case a.Type == Cluster && a.Name != ClusterName:
		return fmt.Errorf("the only name of a CLUSTER resource is %s", ClusterName)
	case a.Name == "":
		return errors.New("the resource's name is empty")
	case a.Pattern != kmsg.ACLResourcePatternTypeLiteral && a.Pattern != kmsg.ACLResourcePatternTypePrefixed:
		return fmt.Errorf("the pattern type is %s, and must be LITERAL or PREFIXED", a.Pattern)
	case a.Operation < All || a.Operation.String() == "UNKNOWN":
		return fmt.Errorf("the operation cannot be %s", a.Operation)
	case a.Permission != kmsg.ACLPermissionTypeAllow && a.Permission != kmsg.ACLPermissionTypeDeny:
		return fmt.Errorf("the permission is %s, and must be ALLOW or DENY", a.Permission)
	case !strings.Contains(a.Principal, ":"):
		return fmt.Errorf("principal %.100q has no type; write it as User:NAME", a.Principal)
	case a.Host == "":
		return errors.New("the host is empty; write * for any")
	case strings.Contains(a.Host, "/") && !hostRange(a.Host).IsValid():
		return fmt.Errorf("host %.100q is not a range of addresses, such as 10.0.0.0/8", a.Host)
	}
	for _, text := range []string{a.Name, a.Principal, a.Host} {
		if len(text) > maxText || !utf8.ValidString(text) {
			return fmt.Errorf("an ACL's name, principal and host must each be UTF-8 of at most %d bytes", maxText)
		}
	}
	return nil
}

func (a ACL) String() string {
	return fmt.Sprintf("%s %q from host %q %s on %s %s %q", a.Permission, a.Principal, a.Host, a.Operation, a.Pattern, a.Type, a.Name)
}

// covers reports whether the ACL's name applies to a resource's.
func (a ACL) covers(name string) bool {
	if a.Pattern == kmsg.ACLResourcePatternTypePrefixed {
		return strings.HasPrefix(name, a.Name)
	}
	return a.Name == name || a.Name == wildcard
}

// Filter selects ACLs. A nil text, and the value ANY, select all.
type Filter struct {
	Type       ResourceType
	Name       *string
	Pattern    kmsg.ACLResourcePatternType
	Principal  *string
	Host       *string
	Operation  Operation
	Permission kmsg.ACLPermissionType
}

// Check fails if the filter holds a value that Kafka does not define.
func (f *Filter) Check() error {
	if slices.Contains([]string{f.Type.String(), f.Pattern.String(), f.Operation.String(), f.Permission.String()}, "UNKNOWN") {
		return errors.New("the filter has an unknown resource type, pattern type, operation or permission")
	}
	return nil
}

func (f *Filter) matches(a *ACL) bool {
	return f.matchesName(a) &&
		(f.Principal == nil || *f.Principal == a.Principal) &&
		(f.Type == kmsg.ACLResourceTypeAny || f.Type == a.Type) &&
		(f.Host == nil || *f.Host == a.Host) &&
		(f.Operation == kmsg.ACLOperationAny || f.Operation == a.Operation) &&
		(f.Permission == kmsg.ACLPermissionTypeAny || f.Permission == a.Permission)
}

// matchesName compares names as text, except that MATCH selects every ACL that applies to the name.
func (f *Filter) matchesName(a *ACL) bool {
	if f.Pattern == kmsg.ACLResourcePatternTypeMatch {
		return f.Name == nil || a.covers(*f.Name)
	}
	return (f.Pattern == kmsg.ACLResourcePatternTypeAny || f.Pattern == a.Pattern) && (f.Name == nil || *f.Name == a.Name)
}
