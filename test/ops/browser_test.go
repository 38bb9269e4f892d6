//go:build ops

package ops

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/chromedp"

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

// shows waits until an element's visible text holds all of texts.
func (p page) shows(selector string, texts ...string) {
	p.t.Helper()
	harness.Eventually(p.t, func() error {
		shown := run(p, chromedp.Evaluate[string](fmt.Sprintf("document.querySelector(%q)?.innerText ?? ''", selector)))
		for _, text := range texts {
			if !strings.Contains(shown, text) {
				return fmt.Errorf("%s does not show %q, but:\n%s", selector, text, shown)
			}
		}
		return nil
	})
}

func (p page) count(selector string) int {
	p.t.Helper()
	return run(p, chromedp.Evaluate[int](fmt.Sprintf("document.querySelectorAll(%q).length", selector)))
}

// click finds the element and clicks it in one step, since the page may redraw it at any moment.
func (p page) click(selector string) {
	p.t.Helper()
	p.do(chromedp.Evaluate[chromedp.Void](fmt.Sprintf("document.querySelector(%q).click()", selector)))
}

func (p page) try(topic string) {
	p.t.Helper()
	const field = chromedp.CSS(`#try [name="topic"]`)
	p.do(chromedp.Evaluate[chromedp.Void](`document.getElementById("try").reset()`), chromedp.SendKeys(field, topic+"\r"))
}

// fits fails if anything sticks out sideways, on a desktop or a phone.
func (p page) fits(name string) {
	p.t.Helper()
	for _, width := range []int64{360, 1280} {
		p.do(chromedp.EmulateViewport(width, 800))
		const overflowing = `[...document.querySelectorAll("html, .panel, .card")].filter((e) => e.scrollWidth > e.clientWidth).length`
		if n := run(p, chromedp.Evaluate[int](overflowing)); n > 0 {
			p.t.Errorf("at %d pixels, %d parts of the page overflow", width, n)
		}
		if dir := os.Getenv("SCREENSHOTS"); dir != "" {
			harness.WriteFile(p.t, filepath.Join(dir, fmt.Sprintf("%s-%d.png", name, width)), string(run(p, chromedp.FullScreenshot(100))))
		}
	}
}
