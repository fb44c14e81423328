package config

import (
	"slices"
	"strconv"
	"strings"
	"unicode"

	"workaholic/internal/configfile"
	"workaholic/internal/suggest"
)

// The scopes that a token can grant.
const (
	ScopeSubmit = "submit"
	ScopeRead   = "read"
	ScopeWork   = "work"
	ScopeAdmin  = "admin"
)

// Token is a credential that grants Scopes for the tasks that match Tasks.
type Token struct {
	Name   string   `json:"name"`
	Secret string   `json:"secret"`
	Scopes []string `json:"scopes"`
	Tasks  []string `json:"tasks"` // globs; nil matches every task
}

func (l *loader) buildTokens() []Token {
	usedNames := map[string]bool{}
	usedSecrets := map[string]bool{l.settings.Front.Password: true}
	for i, token := range l.settings.Front.Tokens {
		node := l.getElementNode("front.tokens", i)
		switch {
		case token.Name == "" || strings.ContainsFunc(token.Name, unicode.IsControl):
			l.failAt(node.Lookup("name"), "must be one line of text; give every token a name")
		case usedNames[token.Name]:
			l.failAt(node.Lookup("name"), "duplicates the name of an earlier token; rename one of the two")
		case token.Secret == "" || isPlaceholder(token.Secret):
			l.failAt(node.Lookup("secret"), "is empty or still a placeholder; write a long random value")
		case token.Secret != strings.TrimSpace(token.Secret) || strings.ContainsFunc(token.Secret, unicode.IsControl):
			l.failAt(node.Lookup("secret"), "has a control character or surrounding whitespace, which is invalid in an HTTP header; remove it")
		case usedSecrets[token.Secret]:
			l.failAt(node.Lookup("secret"), "is also the password or an earlier token's secret; give each its own")
		}
		usedNames[token.Name] = true
		usedSecrets[token.Secret] = true
		l.validatePermissions(node, token)
	}
	return l.settings.Front.Tokens
}

// validatePermissions validates the scopes and task globs of token.
func (l *loader) validatePermissions(node configfile.Node, token Token) {
	validScopes := []string{ScopeSubmit, ScopeRead, ScopeWork, ScopeAdmin}
	if len(token.Scopes) == 0 {
		l.failAt(node.Lookup("scopes"), "is empty; list one or more of %s", strings.Join(validScopes, ", "))
	}
	for i, scope := range token.Scopes {
		if !slices.Contains(validScopes, scope) {
			l.failAt(node.Lookup("scopes", strconv.Itoa(i)), "unknown scope %q; %s", scope, suggest.FormatSuggestion(scope, validScopes))
		}
	}
	l.validateTaskGlobs(node.Lookup("tasks"), token.Tasks)
}
