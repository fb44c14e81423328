package integration

import (
	"testing"

	"workaholic/integration/harness"
)

// openSignedInTab opens url in a new tab, and signs in with secret.
func openSignedInTab(t *testing.T, browser harness.Browser, url, secret string) harness.Tab {
	t.Helper()
	tab := browser.NewTab(t)
	tab.Resize(1280, 800)
	tab.Open(url)
	tab.Type("[name=password]", secret)
	tab.PressAndWaitForLoad("[name=password]")
	return tab
}

// listRowKeys returns the data-key of each table row in the element that matches selector.
func listRowKeys(tab harness.Tab, selector string) []string {
	return tab.ListAttributes(selector+" tbody tr", "data-key")
}

// formatRowSelector returns the selector of the table row whose data-key is key.
func formatRowSelector(key string) string { return `tr[data-key="` + key + `"]` }
