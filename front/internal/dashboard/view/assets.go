// Package view renders the dashboard's HTML pages. It is independent of HTTP and authorization.
package view

import "embed"

// Assets holds the static files that the pages load, under "assets/".
//
//go:embed assets
var Assets embed.FS
