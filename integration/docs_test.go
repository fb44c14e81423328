package integration

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	markdownCode       = regexp.MustCompile("(?s)```.*?```")
	markdownLink       = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	markdownHeading    = regexp.MustCompile(`(?m)^#+ (.*)$`)
	nonAnchorCharacter = regexp.MustCompile(`[^\w -]`)
)

func TestManualLinksResolve(t *testing.T) {
	t.Parallel()
	for _, page := range append(listManualPages(t), "../README.md", "../CHANGELOG.md") {
		for _, link := range markdownLink.FindAllStringSubmatch(readProse(t, page), -1) {
			if strings.Contains(link[1], "://") {
				continue
			}
			file, anchor, _ := strings.Cut(link[1], "#")
			target := page
			if file != "" {
				target = filepath.Join(filepath.Dir(page), file)
			}
			_, err := os.Stat(target)
			exists := assert.NoError(t, err, "a link in %s", page)
			if exists && anchor != "" {
				assert.Contains(t, listAnchors(t, target), anchor, "%s links to %s", page, link[1])
			}
		}
	}
}

func TestReadmeListsEveryPage(t *testing.T) {
	t.Parallel()
	_, table, _ := strings.Cut(readProse(t, "../README.md"), "\n## Documentation\n")
	for _, page := range listManualPages(t) {
		assert.Contains(t, table, "](docs/"+filepath.Base(page)+")", "the table lacks %s", page)
	}
}

func listManualPages(t *testing.T) []string {
	t.Helper()
	pages, err := filepath.Glob("../docs/*.md")
	require.NoError(t, err)
	require.NotEmpty(t, pages)
	return pages
}

// readTextFile returns the content of the file at page.
func readTextFile(t *testing.T, page string) string {
	t.Helper()
	text, err := os.ReadFile(page)
	require.NoError(t, err)
	return string(text)
}

// readProse returns the Markdown file at page without its fenced code blocks.
func readProse(t *testing.T, page string) string {
	t.Helper()
	return markdownCode.ReplaceAllString(readTextFile(t, page), "")
}

// readDocsExample returns the first code block in language of docs/page.
func readDocsExample(t *testing.T, page, language string) string {
	t.Helper()
	_, rest, found := strings.Cut(readTextFile(t, "../docs/"+page), "```"+language+"\n")
	require.True(t, found, "%s has no block of %s", page, language)
	code, _, _ := strings.Cut(rest, "```")
	return code
}

// listAnchors returns the anchors that GitHub generates for the headings of page.
func listAnchors(t *testing.T, page string) (anchors []string) {
	t.Helper()
	for _, heading := range markdownHeading.FindAllStringSubmatch(readProse(t, page), -1) {
		anchors = append(anchors, strings.ReplaceAll(nonAnchorCharacter.ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-"))
	}
	return anchors
}
