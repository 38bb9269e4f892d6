package proxy

import (
	"fmt"
	"runtime/debug"

	"github.com/topicwarden/topicwarden/internal/event"
)

// Hooks are functions that a Server calls to report what it does. They cannot change the outcome. Either may be nil.
//
// A hook runs on a goroutine that serves or accepts the client's connection, so hooks run concurrently, and that
// goroutine waits for them: hand slow work to a goroutine of your own. A hook must not wait for [Server.Close], which
// waits for the hook. A panic in a hook is recovered and logged, and the server goes on as if the hook had returned.
// No hook runs after [Server.Run] or Close has returned from stopping the server.
type Hooks struct {
	// OnDecision is called for each violation, override, change and failed login. Unlike the log, it gets every repeat.
	OnDecision func(Decision)
	// OnClose is called once for each connection that was accepted, when it has ended.
	OnClose func(ClosedConnection)
}

// Client describes the client of one connection. ID and Principal are text that the client chose.
type Client struct {
	Listener  string // the listener's address in the configuration
	Address   string // the client's host:port
	ID        string // Kafka's client id
	Principal string // empty without a login; for a failed login, the name that was claimed
	Namespace string // empty until the connection has one
}

// Decision is something that the gateway decided about a request or a login. Later releases may add kinds and outcomes.
type Decision struct {
	Kind    string // "violation", "override", "topic_change", "group_change", "acl_change", "schema_change" or "failed_login"
	Outcome string // "refused", "audited" (let through by a policy in audit mode) or "applied"
	Client  Client
	API     string // Kafka's name for the request, such as "CreateTopics"

	Resource string // such as "topic", "group" or "transactional_id"; empty where no name is concerned
	Logical  string // the name as the client says it
	Physical string // the name as the broker stores it

	Policy  string // empty where the namespace itself refuses, as with a quota or a read-only alias
	Rule    string
	Message string // the explanation, for people
}

// ClosedConnection is the end of a client's connection.
type ClosedConnection struct {
	Client Client
	// Reason is one of a fixed list, such as "client_closed" or "idle": the values of the reason label of
	// topicwarden_connections_closed_total.
	Reason string
	// Message gives the details, for people. It may name a broker's address.
	Message string
}

// WithHooks has the server call hooks. If it is given more than once, all are called, in that order.
func WithHooks(hooks Hooks) Option {
	return func(w *event.Wiring) {
		if hooks.OnDecision != nil {
			w.OnDecision = append(w.OnDecision, func(d event.Decision) {
				hooks.OnDecision(Decision{
					Kind: string(d.Kind), Outcome: string(d.Outcome), Client: publicClient(d.Client), API: d.API,
					Resource: d.Resource, Logical: d.Logical, Physical: d.Physical,
					Policy: d.Policy, Rule: d.Rule, Message: d.Message,
				})
			})
		}
		if hooks.OnClose != nil {
			w.OnClose = append(w.OnClose, func(c event.Close, cause error) {
				hooks.OnClose(ClosedConnection{Client: publicClient(c.Client), Reason: string(c.Reason), Message: cause.Error()})
			})
		}
	}
}

func publicClient(c event.Client) Client {
	return Client{Listener: c.Listener, Address: c.Address, ID: c.ID, Principal: c.Principal, Namespace: c.Namespace}
}

// callHook runs an embedder's hook, and logs a panic in it instead of passing it on.
func (el *eventLog) callHook(who event.Client, hook func()) {
	defer func() {
		if cause := recover(); cause != nil {
			el.warn("a hook panicked", who, fmt.Errorf("panic: %v\n%s", cause, debug.Stack()))
		}
	}()
	hook()
}
