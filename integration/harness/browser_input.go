package harness

import (
	"context"
	"sync"

	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"
)

// dialogLog records the JavaScript dialogs of a tab.
type dialogLog struct {
	mutex         sync.Mutex
	messages      []string
	shouldDismiss bool
}

// handleDialogs answers each dialog of the tab ctx, since an open dialog blocks the page.
func (log *dialogLog) handleDialogs(ctx context.Context) error {
	return chromedp.Listen(ctx, func(event any) {
		if opening, ok := event.(*page.EventJavascriptDialogOpening); ok {
			log.mutex.Lock()
			defer log.mutex.Unlock()
			log.messages = append(log.messages, opening.Message)
			params := page.HandleJavaScriptDialogParams{Accept: !log.shouldDismiss}
			go func() { _, _ = chromedp.Call(ctx, page.HandleJavaScriptDialog, params) }()
		}
	})
}

// SetDialogAnswer sets whether the tab accepts later dialogs, as it does by default, or dismisses them.
func (tab Tab) SetDialogAnswer(shouldAccept bool) {
	tab.dialogs.mutex.Lock()
	defer tab.dialogs.mutex.Unlock()
	tab.dialogs.shouldDismiss = !shouldAccept
}

// ListDialogMessages returns the message of each dialog that the tab has opened.
func (tab Tab) ListDialogMessages() []string {
	tab.dialogs.mutex.Lock()
	defer tab.dialogs.mutex.Unlock()
	return append([]string(nil), tab.dialogs.messages...)
}

// Point is a position in the viewport, in pixels.
type Point struct{ X, Y float64 }

// GetCenter scrolls the element that matches selector into view and returns its center.
func (tab Tab) GetCenter(selector string) Point {
	tab.t.Helper()
	coordinates := parseIntegers(tab.Eval(`(element => {
		element.scrollIntoView({block: "center"});
		const box = element.getBoundingClientRect();
		return Math.round(box.x + box.width / 2) + " " + Math.round(box.y + box.height / 2);
	})(document.querySelector(%s))`, selector))
	require.Len(tab.t, coordinates, 2)
	return Point{float64(coordinates[0]), float64(coordinates[1])}
}

// ClickAt clicks the mouse at point. clickCount is 2 for the second click of a double click.
func (tab Tab) ClickAt(point Point, clickCount int) {
	tab.t.Helper()
	tab.runAction(chromedp.MouseClickXY(point.X, point.Y, chromedp.ClickCount(clickCount)))
}
