package event

import "github.com/twmb/franz-go/pkg/kerr"

// Refusal is the error with which the gateway itself answers a request, or one item of it. Unlike a Failure, it leaves
// the connection open.
type Refusal struct {
	Code    int16
	Message string
	// WholeRequest means that every item of the request gets this answer.
	WholeRequest bool
	// Record is the index of the record for which a batch is refused, if there is one.
	Record *int32
}

// Refuse returns a refusal of one item.
func Refuse(code *kerr.Error, message string) *Refusal {
	return &Refusal{Code: code.Code, Message: message}
}
