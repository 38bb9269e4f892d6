package event

import (
	"net/http"

	"github.com/topicwarden/topicwarden/internal/access"
	"github.com/topicwarden/topicwarden/internal/snapshot"
)

// Visitor is the client of a request on an HTTP listener, after its login.
type Visitor struct {
	Client    Client
	Namespace *snapshot.Namespace
	Rights    *access.Rights // nil allows everything in the namespace
}

// Handler answers a visitor's request. It must show nothing of any other namespace.
type Handler func(http.ResponseWriter, *http.Request, Visitor)
