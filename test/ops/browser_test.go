//go:build ops

package ops

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/topicwarden/topicwarden/internal/testkit"
	"github.com/topicwarden/topicwarden/test/internal/harness"
)

// page is a tab of headless Chromium. A script error or a breach of the content policy fails the test.
type page struct {
	t   *testing.T
	ctx context.Context
}

func open(t *testing.T, url string) page {
	t.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.DisableGPU,
		chromedp.Flag("disable-component-update", true), chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	ctx, stopBrowser := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	var listening sync.WaitGroup
	t.Cleanup(func() {
		closeTab()
		stopBrowser()
		listening.Wait()
	})
	messages := chromedp.Console(ctx)
	listening.Go(func() {
		for m, err := range messages {
			if err != nil {
				return
			}
			if m.IsException() || m.Source == "security" {
				t.Errorf("the browser reports: %s", m)
			}
		}
	})
	p := page{t, ctx}
	p.do(chromedp.EmulateViewport(1280, 800), chromedp.Navigate(url))
	return p
}

func run[T any](p page, action chromedp.Action[T]) T {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.ctx, harness.Timeout)
	defer cancel()
	result, err := chromedp.Run(ctx, action)
	if err != nil {
		p.t.Fatal(err)
	}
	return result
}

func (p page) do(steps ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	run(p, chromedp.Steps(steps...))
}

// eval returns the value of a JavaScript expression, into which it formats args.
func eval[T any](p page, format string, args ...any) T {
	p.t.Helper()
	return run(p, chromedp.Evaluate[T](fmt.Sprintf(format, args...)))
}

// in returns the same tab for a subtest.
func (p page) in(t *testing.T) page { return page{t, p.ctx} }

// visit follows a link within the console, such as namespace=acme&view=topics.
func (p page) visit(address string) {
	p.t.Helper()
	eval[string](p, "location.hash = %q", address)
}

func (p page) text(selector string) string {
	p.t.Helper()
	return eval[string](p, "document.querySelector(%q)?.innerText ?? ''", selector)
}

// shows waits until an element's visible text holds all of texts.
func (p page) shows(selector string, texts ...string) {
	p.t.Helper()
	testkit.Must(p.t, testkit.Poll(time.Minute, func() error {
		shown := p.text(selector)
		for _, text := range texts {
			if !strings.Contains(shown, text) {
				return fmt.Errorf("%s does not show %q, but:\n%s", selector, text, cmp.Or(shown, p.text("main")))
			}
		}
		return nil
	}))
}

// lacks fails if the page shows any of texts now.
func (p page) lacks(texts ...string) {
	p.t.Helper()
	shown := p.text("body")
	for _, text := range texts {
		if strings.Contains(shown, text) {
			p.t.Errorf("the page shows %q:\n%s", text, shown)
		}
	}
}

func (p page) count(selector string) int {
	p.t.Helper()
	return eval[int](p, "document.querySelectorAll(%q).length", selector)
}

// press scrolls to an element and holds the mouse's button down on it, until release is called.
func (p page) press(selector string) (release func()) {
	p.t.Helper()
	testkit.Await(p.t, selector, func() bool { return p.count(selector) > 0 })
	at := eval[[2]float64](p, `{
		const element = document.querySelector(%q);
		element.scrollIntoView({ block: "center" });
		const box = element.getClientRects()[0];
		[box.x + box.width / 2, box.y + box.height / 2];
	}`, selector)
	button := []chromedp.MouseOption{chromedp.ButtonLeft, chromedp.ClickCount(1)}
	p.do(chromedp.MouseEvent("mouseMoved", at[0], at[1]), chromedp.MouseEvent("mousePressed", at[0], at[1], button...))
	return func() { p.do(chromedp.MouseEvent("mouseReleased", at[0], at[1], button...)) }
}

func (p page) click(selector string) {
	p.t.Helper()
	p.press(selector)()
}

// fill types over what a field holds.
func (p page) fill(selector, keys string) {
	p.t.Helper()
	p.click(selector)
	p.do(chromedp.Evaluate[chromedp.Void]("document.activeElement.select()"), chromedp.KeyEvent(keys))
}

func (p page) try(topic string) {
	p.t.Helper()
	p.fill(`#try [name="topic"]`, topic+"\r")
}

// wideAndNarrow runs check as on a phone, and then as on a desktop.
func (p page) wideAndNarrow(check func(width int64)) {
	p.t.Helper()
	for _, width := range []int64{360, 1280} {
		p.do(chromedp.EmulateViewport(width, 800))
		check(width)
	}
}

// fits fails if anything sticks out sideways, and saves the page's picture if that is asked for.
func (p page) fits(name string) {
	p.t.Helper()
	p.wideAndNarrow(func(width int64) {
		const overflowing = `[...document.querySelectorAll("html, .panel, td, nav, .hub, .spread li")]
			.filter((e) => e.scrollWidth > e.clientWidth).map((e) => e.tagName + " " + e.innerText.slice(0, 40))`
		if parts := eval[[]string](p, overflowing); len(parts) > 0 {
			p.t.Errorf("at %d pixels, these parts of %s overflow: %q", width, name, parts)
		}
		if dir := os.Getenv("SCREENSHOTS"); dir != "" {
			p.do(chromedp.MouseEvent("mouseMoved", 0, 0))
			harness.WriteFile(p.t, filepath.Join(dir, fmt.Sprintf("%s-%d.png", name, width)), string(run(p, chromedp.FullScreenshot(100))))
		}
	})
}
