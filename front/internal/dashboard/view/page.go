package view

import (
	"embed"
	"html/template"
	"io"
	"sync"
)

// Viewer is the signed-in user's permissions. A page shows only the controls that they allow.
type Viewer struct {
	SignedIn                   bool
	Token                      string // the token's name, not its secret
	Read, Submit, Admin, Scale bool
}

// View is the data of one page's main content.
type View interface{ getLayout() layout }

// layout holds the parameters of layout.html.
type layout struct {
	Template       string // file name in templates/, without the extension
	Title          string
	Section        string // the navigation link to highlight
	Class          string // CSS class of <main>
	RefreshSeconds int    // 0 disables the automatic refresh
}

type page struct {
	layout
	Viewer Viewer
	View   View
}

//go:embed templates
var templateFiles embed.FS

// getTemplates parses the templates on first use, so a front that serves no page uses no memory for them.
var getTemplates = sync.OnceValue(func() map[string]*template.Template {
	base := template.Must(template.New("layout.html").Funcs(templateFuncs).
		ParseFS(templateFiles, "templates/layout.html", "templates/partials.html", "templates/ticket-*.html"))
	templates := map[string]*template.Template{}
	for _, name := range []string{"overview", "tickets", "bulk", "ticket", "schedules", "workers", "task-picker", "run", "sign-in", "error"} {
		templates[name] = template.Must(template.Must(base.Clone()).ParseFS(templateFiles, "templates/"+name+".html"))
	}
	return templates
})

// Render writes the complete HTML page of view to w.
func Render(w io.Writer, viewer Viewer, view View) error {
	data := page{layout: view.getLayout(), Viewer: viewer, View: view}
	return getTemplates()[data.Template].Execute(w, data)
}

// SignIn is the form for the password or a token.
type SignIn struct {
	Next  string // the URL to redirect to after signing in
	Error string
}

func (SignIn) getLayout() layout {
	return layout{Template: "sign-in", Title: "Sign in", Class: "sign-in"}
}

// ErrorPage is the error page, which replaces a page that cannot be shown.
type ErrorPage struct {
	Title, Error string
	IsTransient  bool // the page refreshes itself, since the error may be temporary
}

func (e ErrorPage) getLayout() layout {
	result := layout{Template: "error", Title: e.Title, Class: "narrow"}
	if e.IsTransient {
		result.RefreshSeconds = 2
	}
	return result
}
