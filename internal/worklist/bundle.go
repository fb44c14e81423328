package worklist

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
)

// Bundle identifies the zip archive in the S3 store that contains a task's execFile.
type Bundle struct {
	Name     string `json:"name"`
	Version  string `json:"version"`
	Versions string `json:"versions,omitzero"` // the pattern of the versions that a request may select
	SHA256   string `json:"sha256,omitzero"`   // the hex digest of the archive of Version
}

const maxBundleIdentifierBytes = 100

var bundleIdentifierPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\pL\pN][\pL\pN._+-]*$`) })

// ValidateBundleIdentifier checks that a bundle's name or version is safe in an S3 object key.
func ValidateBundleIdentifier(identifier string) error {
	if len(identifier) > maxBundleIdentifierBytes || !bundleIdentifierPattern().MatchString(identifier) {
		return fmt.Errorf("must be up to %d letters, digits and . _ + -, and start with a letter or digit", maxBundleIdentifierBytes)
	}
	return nil
}

// ValidateVersion checks that a request may select version. An empty version selects the task's default.
func (d *Definition) ValidateVersion(version string) error {
	bundle := d.Bundle
	switch {
	case version == "" || (bundle != nil && version == bundle.Version):
		return nil
	case bundle == nil:
		return errors.New("the task has no bundle; omit version")
	case bundle.Versions == "":
		return fmt.Errorf("the task runs only the version %s; omit version, or give its bundle a versions pattern", bundle.Version)
	case !matchPattern(bundle.Versions, version):
		return fmt.Errorf("version must match the pattern %s", bundle.Versions)
	}
	if err := ValidateBundleIdentifier(version); err != nil {
		return fmt.Errorf("version %w", err)
	}
	return nil
}

func (v *validator) normalizeBundle(bundle *Bundle) {
	if err := ValidateBundleIdentifier(bundle.Name); err != nil {
		v.fail("bundle.name", "%v", err)
	}
	if err := ValidateBundleIdentifier(bundle.Version); err != nil {
		v.fail("bundle.version", "%v", err)
	}
	if _, err := regexp.Compile(bundle.Versions); err != nil {
		v.fail("bundle.versions", "is not a pattern: %v", err)
	}
	bundle.SHA256 = strings.ToLower(bundle.SHA256)
	if bundle.SHA256 != "" && !isSHA256Digest(bundle.SHA256) {
		v.fail("bundle.sha256", "must be 64 hex digits, as sha256sum prints them")
	}
}

func isSHA256Digest(text string) bool {
	digest, err := hex.DecodeString(text)
	return err == nil && len(digest) == sha256.Size
}

func (v *validator) validateBundledCommand(entry *taskEntry) {
	if !filepath.IsLocal(entry.ExecFile) {
		v.fail("execFile", "must be a path inside the bundle, such as bin/run.sh")
	}
	if entry.Options.Cwd != "" {
		v.fail("options.cwd", "has no effect with a bundle, which runs in a new temporary directory; remove it")
	}
}
