package console

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/topicwarden/topicwarden/internal/event"
)

// storeWait is how long a request waits for the first reading of the store.
const storeWait = 5 * time.Second

// serveActivity answers with an activity.Summary. While the store cannot be read it is this replica's, and so has no as_of.
func (c *Console) serveActivity(w http.ResponseWriter, r request) {
	ctx, cancel := context.WithTimeout(r.Context(), storeWait)
	defer cancel()
	summary, err := c.Gateway.Activity(ctx, r.namespace.Name)
	if errors.Is(err, event.ErrNoActivity) {
		writeError(w, http.StatusNotFound, err.Error())
		return
	}
	writeJSON(w, http.StatusOK, summary)
}
