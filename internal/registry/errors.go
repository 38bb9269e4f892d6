package registry

import (
	"errors"
	"fmt"
	"net/http"
)

// apiError is an answer of the registry's API that is no success.
type apiError struct {
	status   int
	upstream bool   // the registry gave it, so its text holds physical names
	Code     int    `json:"error_code"`
	Message  string `json:"message"`
}

func (e *apiError) Error() string { return fmt.Sprintf("error %d: %s", e.Code, e.Message) }

// The codes of the registry's API that the gateway gives or reads.
const (
	codeForbidden       = 40301
	codeSubjectNotFound = 40401
	codeSchemaNotFound  = 40403
	codeNotPermitted    = 42205
	codeReferenced      = 42206
)

// refusal is an error of the gateway's own. A code of five digits starts with its HTTP status.
func refusal(code int, format string, args ...any) *apiError {
	status := code
	if code > 999 {
		status = code / 100
	}
	return &apiError{status, false, code, fmt.Sprintf(format, args...)}
}

// hasCode reports whether err is the API's error with that code.
func hasCode(err error, code int) bool {
	answer, answered := errors.AsType[*apiError](err)
	return answered && answer.Code == code
}

// isNotFound reports whether err is any of the API's errors for what is not there.
func isNotFound(err error) bool {
	answer, answered := errors.AsType[*apiError](err)
	return answered && answer.status == http.StatusNotFound
}

// isUnanswered reports whether err means that the registry could not be asked.
func isUnanswered(err error) bool {
	_, answered := errors.AsType[*apiError](err)
	return err != nil && !answered
}
