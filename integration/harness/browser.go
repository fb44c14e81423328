package harness

import (
	"context"
	"encoding/json/v2"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"
)

// disabledFeatures replaces chromedp's list. Except for Translate, these features start renderers for each window's
// address bar or in advance, or replace the frame on each navigation, which costs about 40% of a test's CPU time.
const disabledFeatures = "Translate,WebUIOmniboxPopup,WebUIOmniboxAimPopup,SpareRendererForSitePerProcess,RenderDocument"

// Browser is a headless Chromium that resolves only loopback hosts.
type Browser struct{ ctx context.Context }

// StartBrowser starts a browser that runs until the test and its subtests end.
func StartBrowser(t testing.TB) Browser {
	t.Helper()
	program, err := exec.LookPath("chromium")
	require.NoError(t, err, "install chromium")
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(program), chromedp.WSURLReadTimeout(DefaultTimeout), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"),
		chromedp.Flag("disable-features", disabledFeatures),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), // Chromium's sandbox does not run as root
	)
	allocator, cancelAllocator := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, cancel := chromedp.NewContext(allocator)
	t.Cleanup(func() {
		cancel()
		cancelAllocator()
	})
	require.NoError(t, chromedp.Do(ctx))
	return Browser{ctx}
}

// Tab is a browser tab with its own cookies.
type Tab struct {
	t   testing.TB
	ctx context.Context

	dialogs *dialogLog
}

// NewTab opens a blank tab.
func (b Browser) NewTab(t testing.TB) Tab {
	t.Helper()
	ctx, closeTab := chromedp.NewContext(b.ctx, chromedp.WithNewBrowserContext())
	t.Cleanup(closeTab)
	require.NoError(t, chromedp.Do(ctx))
	_, err := chromedp.Call(ctx, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true})
	require.NoError(t, err)
	dialogs := &dialogLog{}
	require.NoError(t, dialogs.handleDialogs(ctx))
	return Tab{t, ctx, dialogs}
}

func (tab Tab) runAction(action chromedp.Action[chromedp.Void]) {
	tab.t.Helper()
	ctx, cancel := context.WithTimeout(tab.ctx, DefaultTimeout)
	defer cancel()
	require.NoError(tab.t, chromedp.Do(ctx, action))
}

// DisableScripts disables the JavaScript of the pages that the tab loads.
func (tab Tab) DisableScripts() {
	tab.t.Helper()
	_, err := chromedp.Call(tab.ctx, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: true})
	require.NoError(tab.t, err)
}

// Resize sets the viewport size in pixels.
func (tab Tab) Resize(width, height int64) {
	tab.t.Helper()
	tab.runAction(chromedp.EmulateViewport(width, height))
}

// Open navigates to url and waits until the page has loaded.
func (tab Tab) Open(url string) {
	tab.t.Helper()
	tab.runAction(chromedp.Navigate(url))
}

// Eval returns the value of a JavaScript expression as a string. Each %s in expression is replaced by an argument,
// as a string literal. Eval retries while the expression throws, so it waits for missing elements and for loading
// pages.
func (tab Tab) Eval(expression string, arguments ...string) (value string) {
	tab.t.Helper()
	literals := make([]any, len(arguments))
	for i, text := range arguments {
		literals[i], _ = json.Marshal(text)
	}
	script := fmt.Sprintf(`if (document.readyState != "complete") throw "loading"; Promise.resolve((`+expression+`)).then(String)`, literals...)
	ctx, cancel := context.WithTimeout(tab.ctx, 2*DefaultTimeout)
	defer cancel()
	var err error
	pollUntil(func() bool {
		value, err = chromedp.Run(ctx, chromedp.Evaluate[string](script, chromedp.EvalAwaitPromise))
		return err == nil
	})
	require.NoError(tab.t, err, script)
	return value
}

// GetText waits for an element that matches selector and returns its rendered text.
func (tab Tab) GetText(selector string) string {
	tab.t.Helper()
	return tab.Eval(`document.querySelector(%s).innerText`, selector)
}

// CountElements returns the number of elements that currently match selector.
func (tab Tab) CountElements(selector string) int {
	tab.t.Helper()
	return parseIntegers(tab.Eval(`document.querySelectorAll(%s).length`, selector))[0]
}

// WaitForText waits until the element that matches selector contains text.
func (tab Tab) WaitForText(selector, text string) {
	tab.t.Helper()
	var actual string
	found := pollUntil(func() bool {
		actual = tab.GetText(selector)
		return strings.Contains(actual, text)
	})
	if !found {
		tab.t.Fatalf("timed out waiting for %s to contain %q: actual text is %.2000q", selector, text, actual)
	}
}

// Type replaces the content of the field that matches selector with keys. "\r" is Enter.
func (tab Tab) Type(selector, keys string) {
	tab.t.Helper()
	tab.Eval(`(field => (field.focus(), field.select?.()))(document.querySelector(%s))`, selector)
	tab.runAction(chromedp.KeyEvent(keys))
}

// Press activates the link or button that matches selector.
func (tab Tab) Press(selector string) {
	tab.t.Helper()
	tab.Type(selector, "\r")
}
