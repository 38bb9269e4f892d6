package event

// Client describes the client of one connection. ID and Principal are the peer's own text.
type Client struct {
	Listener  string
	Address   string // host:port
	ID        string // Kafka's client id
	Principal string // empty without a login
	Namespace string // empty until the connection has one
}

// DecisionKind is what a Decision is about.
type DecisionKind string

// The kinds of decision.
const (
	Violation    DecisionKind = "violation"     // a rule was broken
	Override     DecisionKind = "override"      // a plan replaced what the client asked for
	TopicChange  DecisionKind = "topic_change"  // a topic was created, altered, grown, truncated or deleted
	ACLChange    DecisionKind = "acl_change"    // an ACL was created or deleted
	GroupChange  DecisionKind = "group_change"  // a group was deleted, or its offsets were deleted or reset
	SchemaChange DecisionKind = "schema_change" // a schema was registered or deleted, or a subject configured
	Reload       DecisionKind = "reload"        // a config was put in force, or refused
	FailedLogin  DecisionKind = "failed_login"
)

// Outcome is what became of the request.
type Outcome string

// The outcomes.
const (
	Refused Outcome = "refused"
	Audited Outcome = "audited" // let through by a policy in audit mode
	Applied Outcome = "applied"
)

// Decision is one thing that belongs in the audit trail.
type Decision struct {
	Kind    DecisionKind
	Outcome Outcome
	Client  Client
	API     string // Kafka's name for it, such as CreateTopics

	Resource          string // topic, group, transactional_id, subject or cluster; empty for a login
	Logical, Physical string
	// Borrower is the client's own namespace, where a violation on a borrowed topic is filed under the owner.
	Borrower string

	// Policy and Rule come from the configuration or from a fixed list, so they are safe as metric labels.
	// Policy is empty where the namespace itself refuses, as with a read-only alias.
	Policy, Rule string
	Message      string
}
