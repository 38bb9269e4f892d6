// Package access tests permissions from outside: grants, tenants' ACLs and their store.
package access
