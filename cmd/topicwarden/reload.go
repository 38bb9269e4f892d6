package main

import (
	"context"
	"os"
	"time"

	"github.com/rs/zerolog"

	"github.com/topicwarden/topicwarden/config"
	"github.com/topicwarden/topicwarden/internal/diff"
	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/internal/filewatch"
	"github.com/topicwarden/topicwarden/internal/snapshot"
)

const (
	// Files are polled. That sees Kubernetes' symlink swap, an editor's rename and a network file system alike.
	pollEvery = 500 * time.Millisecond
	// retryPolls is how many polls apart a failed reload is retried. It may have failed on a file that is not watched.
	retryPolls = 10
)

// reloader reloads a gateway on a signal, and when its files have changed.
type reloader struct {
	gateway *gateway
	load    func() (*config.Config, error)
	log     zerolog.Logger
	level   *logLevel
	live    *snapshot.Snapshot
	failure string // of the last reload
}

func (r *reloader) watch(ctx context.Context, signals <-chan os.Signal) {
	ticker := time.NewTicker(pollEvery)
	defer ticker.Stop()
	// The first poll reloads, in case a file changed while it was first being read.
	var loaded filewatch.State
	last := filewatch.Stat(r.live.Files)
	for polls := 1; ; polls++ {
		select {
		case <-ctx.Done():
			return
		case <-signals:
			r.reload(true)
		case <-ticker.C:
			if r.live.ReloadOnSignal {
				continue
			}
			now := filewatch.Stat(r.live.Files)
			unchanged := now.Equal(last) // a file that is still being written may well parse
			last = now
			if unchanged && (!now.Equal(loaded) || r.failure != "" && polls%retryPolls == 0) {
				loaded = now
				r.reload(false)
			}
		}
	}
}

// reload loads the config and applies it. Unless a signal asked for it, it logs nothing if the outcome is the same as
// before.
func (r *reloader) reload(signalled bool) {
	cfg, err := r.load()
	switch {
	case err == nil && !signalled && r.failure == "" && snapshotOf(cfg).Hash == r.live.Hash:
		return
	case err == nil:
		err = r.gateway.server.Reload(cfg)
	case signalled || err.Error() != r.failure:
		r.gateway.admin.Reloaded(err)
	}
	if err != nil {
		if signalled || err.Error() != r.failure {
			r.log.Error().Err(err).Msg("reload failed; the earlier configuration stays in force")
			r.gateway.admin.Decided(event.Decision{Kind: event.Reload, Outcome: event.Refused, Message: err.Error()})
		}
		r.failure = err.Error()
		return
	}

	before := r.live
	r.live, r.failure = snapshotOf(cfg), ""
	r.level.set(r.live.Log.Level)
	r.report(diff.Compare(before, r.live).Report())
	if before.Admin.Address != r.live.Admin.Address || before.Log.Format != r.live.Log.Format {
		r.log.Warn().Msg("admin.address and log.format change only at a restart")
	}
}

// report logs and audits what a reload has changed. The config is in force already, so no request waits for this.
func (r *reloader) report(changes *diff.Report) {
	entry := event.Decision{Kind: event.Reload, Outcome: event.Applied, Message: changes.Summary()}
	if changes.Breaking > 0 {
		entry.Rule = "breaking"
	}
	changes.LogReload(r.log, r.live.Hash)
	r.gateway.admin.Decided(entry)
}
