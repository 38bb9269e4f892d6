// Package registry puts a namespace in front of a Confluent-compatible schema registry: an endpoint that maps and confines
// subjects, and the look-up of the schema ids in records. Ids stay global, and no record is edited.
package registry

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/topicwarden/topicwarden/internal/brokerauth"
	"github.com/topicwarden/topicwarden/internal/snapshot"
)

const (
	// Timeout bounds all that one client request asks of the registry.
	Timeout = 20 * time.Second
	// maxBody bounds a client's request, and maxReply a registry's answer that is no listing.
	maxBody  = 2 << 20
	maxReply = 4 << 20
	// A listing is of the whole registry. It is read up to maxListing, and maxKept of it may be one namespace's.
	maxListing = 512 << 20
	maxKept    = 16 << 20

	// maxServed is how many of a namespace's requests are served at once. More would slow its neighbours' Kafka traffic.
	maxServed = 4

	// pageSize is the most that Confluent's registry lists of schemas or referrers in one answer.
	pageSize = 1000

	contentType = "application/vnd.schemaregistry.v1+json"
)

// Client is the gateway's own client of a cluster's registry. It is safe for concurrent use.
type Client struct {
	settings snapshot.Registry
	http     *http.Client
	known    knownIDs
	turns    sync.Map // by namespace, a channel that holds a token for each request that is being served
}

// NewClient makes no connection. Its connections come from dial, or over TCP if that is nil. It returns nil for nil settings.
func NewClient(settings *snapshot.Registry, dial brokerauth.DialFunc, log zerolog.Logger) (*Client, error) {
	if settings == nil {
		return nil, nil
	}
	if dial == nil {
		dial = new(net.Dialer).DialContext
	}
	secure, err := brokerauth.NewClientTLS(settings.TLS, log)
	if err != nil {
		return nil, fmt.Errorf("schema_registry: %w", err)
	}
	transport := &http.Transport{
		DialContext: dial, MaxIdleConnsPerHost: 16, IdleConnTimeout: 20 * time.Second,
		DialTLSContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			ctx, cancel := context.WithTimeout(ctx, Timeout)
			defer cancel()
			conn, err := dial(ctx, network, address)
			if err != nil {
				return nil, err
			}
			return secure.Handshake(ctx, conn, address)
		},
	}
	// A redirect would take the gateway's login to a path that nobody has checked.
	noRedirects := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &Client{settings: *settings, http: &http.Client{Transport: transport, CheckRedirect: noRedirects}}, nil
}

// Close ends the connections that are idle. The client may be nil.
func (c *Client) Close() {
	if c != nil {
		c.http.CloseIdleConnections()
	}
}

// call is one request to the registry. Each element of its path is escaped.
type call struct {
	method string
	path   []string
	query  url.Values
	body   []byte
	paged  bool // a listing that the registry may cut off at pageSize
}

func get(query url.Values, path ...string) call {
	return call{method: http.MethodGet, path: path, query: query}
}

// open sends a request, and returns the body of a success. Only an error that the client itself has caused is an *apiError.
func (c *Client) open(ctx context.Context, ask call) (io.ReadCloser, error) {
	address := strings.TrimSuffix(c.settings.URL, "/")
	for _, element := range ask.path {
		address += "/" + url.PathEscape(element)
	}
	request, err := http.NewRequestWithContext(ctx, ask.method, address, bytes.NewReader(ask.body))
	if err != nil {
		return nil, err
	}
	request.URL.RawQuery = ask.query.Encode()
	request.Header.Set("Accept", contentType+", application/json")
	request.Header.Set("Content-Type", contentType)
	request.Header.Set("Confluent-Accept-Unknown-Properties", "true") // without it, a schema's guid is left out
	if c.settings.Username != "" {
		request.SetBasicAuth(c.settings.Username, string(c.settings.Password))
	}
	reply, err := c.http.Do(request)
	if err != nil {
		return nil, err
	}
	if reply.StatusCode/100 == 2 {
		return reply.Body, nil
	}
	defer reply.Body.Close()
	if reply.StatusCode/100 != 4 || reply.StatusCode == http.StatusUnauthorized || reply.StatusCode == http.StatusForbidden {
		return nil, fmt.Errorf("the schema registry answered the gateway with %s", reply.Status)
	}
	answer := &apiError{reply.StatusCode, true, reply.StatusCode, http.StatusText(reply.StatusCode)}
	_ = json.NewDecoder(io.LimitReader(reply.Body, maxReply)).Decode(answer) // Karapace answers some with a bare string
	if strings.Contains(answer.Message, request.URL.EscapedPath()) {
		// Apicurio quotes the URL of a route that it lacks, and so its own address and a physical name.
		answer.Message = http.StatusText(reply.StatusCode)
	}
	return nil, answer
}

// read returns the whole body of a success.
func (c *Client) read(ctx context.Context, ask call) ([]byte, error) {
	body, err := c.open(ctx, ask)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	whole, err := io.ReadAll(io.LimitReader(body, maxReply+1))
	if len(whole) > maxReply {
		return nil, refusal(http.StatusBadGateway, "the schema registry's answer is over %d MiB", maxReply>>20)
	}
	return whole, err
}

// fetch decodes the JSON of a success.
func fetch[T any](ctx context.Context, c *Client, ask call) (answer T, err error) {
	body, err := c.read(ctx, ask)
	if err == nil {
		err = json.Unmarshal(body, &answer)
	}
	return answer, err
}

// list returns the entries of a listing that keep accepts, and may edit. It never holds the others.
func list[T any](ctx context.Context, c *Client, ask call, keep func(*T) bool) ([]T, error) {
	kept, size := []T{}, 0
	var firstOfAll json.RawMessage
	for offset := 0; ; offset += pageSize {
		if ask.paged {
			ask.query.Set("offset", strconv.Itoa(offset))
			ask.query.Set("limit", strconv.Itoa(pageSize))
		}
		count := 0
		for text, err := range c.entries(ctx, ask) {
			if err != nil {
				return nil, err
			}
			if count++; count == 1 && offset == 0 {
				firstOfAll = text
			} else if count == 1 && bytes.Equal(text, firstOfAll) { // the registry ignores the offset
				break
			}
			var entry T
			if err := json.Unmarshal(text, &entry); err != nil {
				return nil, err
			}
			if keep(&entry) {
				kept, size = append(kept, entry), size+len(text)
			}
			if size > maxKept {
				return nil, refusal(http.StatusRequestEntityTooLarge, "the listing is over %d MiB; narrow it with subjectPrefix", maxKept>>20)
			}
		}
		if !ask.paged || count != pageSize {
			return kept, nil
		}
	}
}

// entries yields the items of one answer that is a JSON array, as they arrive. The caller stops at an error.
func (c *Client) entries(ctx context.Context, ask call) iter.Seq2[json.RawMessage, error] {
	return func(yield func(json.RawMessage, error) bool) {
		body, err := c.open(ctx, ask)
		if err != nil {
			yield(nil, err)
			return
		}
		defer body.Close()
		decoder := json.NewDecoder(http.MaxBytesReader(nil, body, maxListing))
		if start, err := decoder.Token(); start != json.Delim('[') {
			yield(nil, errors.Join(errors.New("the schema registry's listing is no list"), err))
			return
		}
		for decoder.More() {
			var text json.RawMessage
			if err := decoder.Decode(&text); !yield(text, err) {
				return
			}
		}
		if _, err := decoder.Token(); err != nil { // a listing that was cut off must not pass for a whole one
			yield(nil, err)
		}
	}
}
