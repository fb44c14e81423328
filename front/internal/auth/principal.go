package auth

import (
	"crypto/sha256"
	"maps"
	"slices"
	"strconv"
	"strings"

	"workaholic/internal/config"
	"workaholic/internal/worklist"
)

// Scope is a bit set of permissions. A route requires any one of its scopes.
type Scope uint8

// The scopes that a credential can have.
const (
	ScopeSubmit Scope = 1 << iota
	ScopeRead
	ScopeWork
	ScopeAdmin

	allScopes = ScopeSubmit | ScopeRead | ScopeWork | ScopeAdmin
)

// Flags that a route adds to its scopes, to select how requests are authenticated.
const (
	// Public routes need no credential.
	Public Scope = ScopeAdmin << (iota + 1)
	// Webhook routes also accept a signature of the body.
	Webhook
	// Page routes are for browsers: they also accept the session cookie, and links from other sites.
	Page
)

var scopesByName = map[string]Scope{
	config.ScopeSubmit: ScopeSubmit,
	config.ScopeRead:   ScopeRead,
	config.ScopeWork:   ScopeWork,
	config.ScopeAdmin:  allScopes,
}

// HasAny reports whether s and other have a scope or flag in common.
func (s Scope) HasAny(other Scope) bool { return s&other != 0 }

// formatSufficientScopes lists the names of the configurable scopes that satisfy required.
func formatSufficientScopes(required Scope) string {
	var names []string
	for _, name := range slices.Sorted(maps.Keys(scopesByName)) {
		if scopesByName[name].HasAny(required) {
			names = append(names, name)
		}
	}
	return strings.Join(names, " or ")
}

// Principal is an authenticated client and its permissions.
type Principal struct {
	tokenName  string // empty for the password
	scopes     Scope
	taskFilter func(task string) bool // nil if every task is accessible
	taskGlobs  []string               // the source of taskFilter
	usedCookie bool

	secretDigest [sha256.Size]byte // identifies the credential across reloads; zero if there is none
}

var (
	// superuser calls a front that has no credentials.
	superuser = &Principal{scopes: allScopes}
	// anonymous is the principal of every request to a Public route.
	anonymous = &Principal{taskFilter: func(string) bool { return false }}
)

func newTokenPrincipal(token config.Token) *Principal {
	principal := &Principal{tokenName: token.Name, taskGlobs: token.Tasks}
	for _, name := range token.Scopes {
		principal.scopes |= scopesByName[name]
	}
	if token.Tasks != nil && !slices.Contains(token.Tasks, "*") {
		principal.taskFilter = func(task string) bool {
			return slices.ContainsFunc(token.Tasks, func(glob string) bool { return worklist.MatchGlob(glob, task) })
		}
	}
	return principal
}

// TokenName returns the name of the principal's token, or "" for the password.
func (p *Principal) TokenName() string { return p.tokenName }

// UsedCookie reports whether the principal was authenticated by the dashboard's session cookie.
func (p *Principal) UsedCookie() bool { return p.usedCookie }

// HasScope reports whether the principal has any of scopes.
func (p *Principal) HasScope(scopes Scope) bool { return p.scopes.HasAny(scopes) }

// CanAccessAllTasks reports whether the principal has no task restriction.
func (p *Principal) CanAccessAllTasks() bool { return p.taskFilter == nil }

// CanAccessTask reports whether task and its tickets are visible to the principal.
func (p *Principal) CanAccessTask(task string) bool {
	return p.CanAccessAllTasks() || p.taskFilter(task)
}

// QualifyName returns name in the namespace of the principal's credential.
func (p *Principal) QualifyName(name string) string {
	return strconv.Quote(p.tokenName) + "@" + name
}
