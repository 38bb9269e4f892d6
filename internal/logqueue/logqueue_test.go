package logqueue

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rs/zerolog"
)

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func TestABlockedLogHoldsUpNobodyAndLosesOnlyTheFloodsLines(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		unblocked := make(chan struct{})
		q := ForWriter(writerFunc(func(p []byte) (int, error) {
			<-unblocked
			return out.Write(p)
		}))
		log, start, long := zerolog.New(q), time.Now(), strings.Repeat("x", 10_000)
		const flood = 2 * maxBytes / 10_000
		for range flood {
			log.Warn().Str("client_id", `"namespace":"quiet"`).Str("namespace", "loud").Msg(long)
		}
		for range 10 {
			log.Warn().Str("namespace", "quiet").Msg(long)
		}
		q.Flush()
		q.Flush()
		if waited := time.Since(start); waited != flushTimeout {
			t.Errorf("logging and two flushes took %v", waited)
		}

		close(unblocked)
		synctest.Wait()
		loud, quiet := strings.Count(out.String(), `"namespace":"loud"`), strings.Count(out.String(), `"namespace":"quiet"`)
		if quiet != 10 || q.Dropped() == 0 || loud+int(q.Dropped()) != flood {
			t.Errorf("%d quiet lines, %d loud ones and %d dropped", quiet, loud, q.Dropped())
		}
		if !strings.Contains(out.String(), fmt.Sprintf(`"lines":%d,`, q.Dropped())) {
			t.Error("the log does not say how many lines it lost")
		}
	})
}

func TestLinesThatCannotBeWrittenAreCounted(t *testing.T) {
	for _, q := range []*Queue{
		ForWriter(writerFunc(func([]byte) (int, error) { return 0, io.ErrClosedPipe })),
		ForLogger(zerolog.New(writerFunc(func([]byte) (int, error) { panic("broken") }))),
	} {
		log := zerolog.New(q)
		log.Info().Msg("one")
		log.Info().Msg("two")
		q.Flush()
		if q.Dropped() != 2 {
			t.Errorf("%d dropped, want 2", q.Dropped())
		}
	}
}

func TestALoggerGetsTheSameLinesThroughAQueue(t *testing.T) {
	own := func(out io.Writer) zerolog.Logger {
		hook := zerolog.HookFunc(func(e *zerolog.Event, level zerolog.Level, message string) { e.Str("saw", level.String()+message) })
		return zerolog.New(out).Level(zerolog.InfoLevel).With().Str("app", "mine").Logger().Hook(hook)
	}
	var direct, queued strings.Builder
	q := ForLogger(own(&queued))
	for _, log := range []zerolog.Logger{own(&direct), zerolog.New(q)} {
		log.Debug().Msg("hidden")
		log.Warn().Str("name", "<\"é\n\xff").Uint64("n", 1<<63+1).Err(errors.New("no")).Strs("list", []string{"a"}).Msg("100% \"so\"")
	}
	q.Flush()
	if queued.String() != direct.String() {
		t.Errorf("got  %swant %s", &queued, &direct)
	}
}
