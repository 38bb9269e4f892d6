package event

// Close is the end of a connection.
type Close struct {
	Client Client
	Reason Reason
}

// Reason is why a connection closed. The list is fixed, so it is safe as a metric label.
type Reason string

// The reasons.
const (
	ClientClosed        Reason = "client_closed"
	UpstreamClosed      Reason = "upstream_closed"
	UpstreamUnreachable Reason = "upstream_unreachable"
	BadRequest          Reason = "bad_request"
	BadReply            Reason = "bad_reply"
	UnsupportedAPI      Reason = "unsupported_api"
	OverLimit           Reason = "over_limit"
	RefusedWithoutAcks  Reason = "refused_acks_0"
	LookupFailed        Reason = "lookup_failed"
	StoreUnavailable    Reason = "store_unavailable"
	HandshakeFailed     Reason = "handshake_failed"
	LoginFailed         Reason = "login_failed"
	SessionExpired      Reason = "session_expired"
	TooManyConnections  Reason = "too_many_connections"
	Blocked             Reason = "blocked"
	Idle                Reason = "idle"
	Stalled             Reason = "stalled"
	MemoryPressure      Reason = "memory_pressure"
	ConfigChanged       Reason = "config_changed"
	Shutdown            Reason = "shutdown"
	InternalError       Reason = "internal_error"
)

// Failure is an error that ends a connection.
type Failure struct {
	Reason Reason
	Cause  error
}

// Fail wraps cause, which may be nil, with the reason for closing.
func Fail(reason Reason, cause error) error { return &Failure{reason, cause} }

func (f *Failure) Error() string {
	if f.Cause == nil {
		return string(f.Reason)
	}
	return f.Cause.Error()
}

func (f *Failure) Unwrap() error { return f.Cause }
