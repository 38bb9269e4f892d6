package console

import (
	"net/http"

	"github.com/topicwarden/topicwarden/internal/access"
	"github.com/topicwarden/topicwarden/internal/glob"
)

type permissions struct {
	Mode   string  `json:"mode"` // open, audit or enforce
	Grants []grant `json:"grants"`
	// ACLs is nil for a viewer who may not make the ACL calls.
	ACLs []access.ACL `json:"acls,omitzero"`
}

type grant struct {
	Principals  []string    `json:"principals"`
	Memberships []string    `json:"memberships,omitempty"`
	Admin       bool        `json:"admin,omitempty"`
	Allows      []allowance `json:"allows"`
	Source      string      `json:"source,omitempty"`
}

type allowance struct {
	Type       access.ResourceType `json:"resource_type"`
	Names      []string            `json:"names"`
	Operations []access.Operation  `json:"operations"`
}

// servePermissions gives a tenant only its own grants, even an admin: a topology that several namespaces share names
// the principals of them all.
func (c *Console) servePermissions(w http.ResponseWriter, r request) {
	rules, rights := r.namespace.Access, r.viewer.Rights
	p := permissions{Mode: "enforce", Grants: []grant{}}
	if rules == nil {
		p.Mode = "open"
		writeJSON(w, http.StatusOK, p)
		return
	}
	if rules.Audit {
		p.Mode = "audit"
	}
	if !r.viewer.tenant {
		for g := range rules.All() {
			p.Grants = append(p.Grants, grant{texts(g.Principals), texts(g.Memberships), g.Admin, allowances(g.Allows), g.Source})
		}
	} else if rights != nil && len(rights.Granted()) > 0 {
		p.Grants = []grant{{Principals: []string{r.viewer.principal()}, Admin: rights.IsAdmin(), Allows: allowances(rights.Granted())}}
	}
	if rights.IsAdmin() || rights.Allows(access.Describe, access.Cluster, access.ClusterName) {
		acls, err := c.Gateway.ACLs(r.Context(), r.namespace.Name)
		if err != nil {
			writeError(w, http.StatusServiceUnavailable, "cannot read the ACLs: "+r.viewer.cause(err))
			return
		}
		p.ACLs = append([]access.ACL{}, acls.Select(access.Everything())...)
	}
	writeJSON(w, http.StatusOK, p)
}

func allowances(granted []access.Allowance) []allowance {
	all := []allowance{}
	for _, a := range granted {
		if len(a.Names) > 0 {
			all = append(all, allowance{a.Type, texts(a.Names), operationsIn(a.Operations)})
		}
	}
	return all
}

// operationsIn lists a set's operations, or All alone for the set of every one.
func operationsIn(set access.Operations) []access.Operation {
	if set == access.Of(access.All) {
		return []access.Operation{access.All}
	}
	listed := []access.Operation{}
	for operation := access.Read; operation <= access.IdempotentWrite; operation++ {
		if set.Has(operation) {
			listed = append(listed, operation)
		}
	}
	return listed
}

func texts(globs []glob.Glob) []string {
	all := make([]string, len(globs))
	for i, g := range globs {
		all[i] = g.String()
	}
	return all
}
