package harness

import (
	"encoding/json/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

// listStrings evaluates expression, whose value is an array of strings.
func (tab Tab) listStrings(expression string, arguments ...string) (values []string) {
	tab.t.Helper()
	require.NoError(tab.t, json.Unmarshal([]byte(tab.Eval(`JSON.stringify(`+expression+`)`, arguments...)), &values))
	return values
}

// ListTexts returns the rendered text of each element that currently matches selector, with whitespace collapsed.
func (tab Tab) ListTexts(selector string) []string {
	tab.t.Helper()
	return tab.listStrings(`[...document.querySelectorAll(%s)].map(element => element.innerText.trim().replace(/\s+/g, " "))`, selector)
}

// ListAttributes returns the attribute name of each element that currently matches selector.
func (tab Tab) ListAttributes(selector, name string) []string {
	tab.t.Helper()
	return tab.listStrings(`[...document.querySelectorAll(%s)].map(element => element.getAttribute(%s))`, selector, name)
}

// GetValue waits for a field that matches selector and returns its current value.
func (tab Tab) GetValue(selector string) string {
	tab.t.Helper()
	return tab.Eval(`document.querySelector(%s).value`, selector)
}

// OverflowsViewport reports whether the page scrolls horizontally.
func (tab Tab) OverflowsViewport() bool {
	tab.t.Helper()
	return tab.Eval(`document.documentElement.scrollWidth > innerWidth`) == "true"
}

// PressAndWaitForLoad presses Enter on the link, button or field that matches selector, and waits for the next page.
func (tab Tab) PressAndWaitForLoad(selector string) {
	tab.t.Helper()
	tab.Eval(`document.querySelector(%s).tagName, window.isPreviousPage = true`, selector)
	tab.Press(selector)
	WaitUntil(tab.t, "the page after "+selector, func() bool { return tab.Eval(`"isPreviousPage" in window`) == "false" })
}

// WithTest returns the same tab, which reports its failures to t.
func (tab Tab) WithTest(t testing.TB) Tab {
	tab.t = t
	return tab
}
