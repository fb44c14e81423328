// Package configfile reads configuration files: JSON with comments and trailing commas, YAML, and
// env files of KEY=VALUE lines. Its errors give the position and a remedy. They never quote a value,
// which may be a secret.
package configfile
