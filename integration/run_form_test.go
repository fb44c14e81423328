package integration

import (
	"html"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/integration/harness"
)

const runFormWorklist = `{
  "deploy": {"execFile": "echo", "arguments": [{"name": "service"}, {"name": "stage", "enum": ["test", "production", ""]}, {"name": "branch", "default": "main"}]},
  "edited": {"execFile": "echo", "arguments": [{"name": "source"}, {"name": "target"}]},
  "keyed": {"execFile": "echo", "arguments": [{"name": "customer"}], "partition": {"key": "{customer}"}},
  "upload": {"execFile": "./list.sh", "args": ["{inputDir}"], "files": {"maxSize": "1kb"}},
  "workflow": {"steps": [{"name": "first", "taskName": "upload"}]},
  "echo": {"execFile": "echo"}
}`

var runFormSetup = harness.Setup{Worklist: runFormWorklist, Scripts: map[string]string{"list.sh": `cd "$1"; for name in *; do printf '%s:%s|' "$name" "$(cat "$name")"; done`}}

// parseHiddenFields returns the hidden fields of page.
func parseHiddenFields(page string) url.Values {
	fields := url.Values{}
	for _, match := range regexp.MustCompile(`<input type="hidden" name="(\w+)" value="(.*?)"`).FindAllStringSubmatch(page, -1) {
		fields.Add(match[1], html.UnescapeString(match[2]))
	}
	return fields
}

func TestRunFormValidatesAndQueuesOnce(t *testing.T) {
	t.Parallel()
	p := harness.New(t, runFormSetup)
	p.StartUp()
	client := newAnonymousClient(p.Client)
	loadForm := func(t *testing.T, task string) string { return getPage(t, client, "/ui/run?task="+task) }
	postForm := func(page, values string) harness.Response {
		return client.Post("/ui/run", parseHiddenFields(page).Encode()+"&"+values, formContentTypeHeader, acceptHTMLHeader)
	}
	requireTicket := func(t *testing.T, response harness.Response) string {
		require.Equal(t, http.StatusSeeOther, response.Status, response.Body)
		return strings.TrimPrefix(response.Header.Get("Location"), "/ui/ticket?ticket=")
	}

	t.Run("a blank field selects the default", func(t *testing.T) {
		id := requireTicket(t, postForm(loadForm(t, "deploy"), "argument=api&argument=test&argument="))
		assert.Equal(t, "api test main\n", p.WaitForSuccess(id).Stdout)
		id = requireTicket(t, postForm(loadForm(t, "deploy"), `argument=api&argument=""&argument=next`))
		assert.Equal(t, "api  next\n", p.WaitForSuccess(id).Stdout, "the enum's empty string can be selected")
	})
	t.Run("the invalid field is focused and keeps its value", func(t *testing.T) {
		const validArguments = "argument=api&argument=test&argument=&"
		for values, expectedElement := range map[string]string{
			"argument=&argument=test&argument=":      `id="argument-1"`,
			"argument=api&argument=&argument=":       `id="argument-2"`,
			"argument=api&argument=test&argument=-f": `id="argument-3" name="argument" value="-f"`,
			validArguments + "json=on&input={":       `name="input"`,
			validArguments + "priority=101":          `name="priority" value="101"`,
			validArguments + "partition=%01":         `name="partition"`,
			validArguments + "labels=key":            `name="labels"`,
			validArguments + "labels=a%3D1%0Aa%3D2":  `name="labels"`,
			validArguments + "labels=%3Dvalue":       `name="labels"`,
			validArguments + "delay=-1":              `name="delay" value="-1"`,
		} {
			response := postForm(loadForm(t, "deploy"), values)
			assert.Equal(t, http.StatusBadRequest, response.Status, values)
			assert.Regexp(t, expectedElement+`[^>]* autofocus aria-invalid`, response.Body, values)
			assert.Equal(t, 1, strings.Count(response.Body, "autofocus"), values)
		}
	})
	t.Run("the form has only the fields that apply", func(t *testing.T) {
		assert.NotRegexp(t, `name="(partition|files)"`, loadForm(t, "keyed"))
		assert.Regexp(t, `(?s)name="partition".*name="files"`, loadForm(t, "workflow"))
	})
	t.Run("one rendered form queues one job", func(t *testing.T) {
		page := loadForm(t, "echo")
		id := requireTicket(t, postForm(page, "lines=a"))
		assert.Equal(t, id, requireTicket(t, postForm(page, "lines=a")))
		assert.NotEqual(t, id, requireTicket(t, postForm(loadForm(t, "echo"), "lines=a")))

		rejected := postForm(page, "lines=b")
		assert.Contains(t, rejected.Body, "already queued a job with other values")
		assert.Equal(t, "b\n", p.WaitForSuccess(requireTicket(t, postForm(rejected.Body, "lines=b"))).Stdout)
	})
}

func TestRunFormWorksInBrowser(t *testing.T) {
	t.Parallel()
	browser := harness.StartBrowser(t)
	p := harness.New(t, runFormSetup)
	p.StartUp()
	openForm := func(t *testing.T, task string) dashboardSession {
		session := dashboardSession{Tab: browser.NewTab(t), project: p}
		session.Open(p.URL + "/ui/run?task=" + task)
		return session
	}
	selectFile := func(session dashboardSession, name, content string) {
		session.Eval(`((input, transfer) => {
			transfer.items.add(new File([%s], %s));
			input.files = transfer.files;
			input.dispatchEvent(new Event("change"));
		})(document.querySelector("[name=files]"), new DataTransfer())`, content, name)
	}
	const runButton = "#run-form button"

	t.Run("required fields, an error, Back and a second run", func(t *testing.T) {
		session := openForm(t, "deploy")
		assert.Equal(t, "argument-1,argument-2", session.Eval(`[...document.querySelectorAll("#run-form :invalid")].map(field => field.id)`))
		session.Type("#argument-1", "api")
		session.Type("#argument-2", "p")
		session.Type("#argument-3", "-f\r")
		session.WaitForText("#form-error", "must not start with")
		harness.WaitUntil(t, "the invalid field to be focused", func() bool { return session.Eval(`document.activeElement.id`) == "argument-3" })
		session.Type("#argument-3", "next\r")
		session.WaitForText("#stdout", "api production next")
		firstID := session.getDisplayedTicket()

		session.Eval(`history.back()`)
		assert.Equal(t, "api", session.Eval(`document.querySelector("#argument-1").value`))
		session.Type("#argument-3", "next\r")
		assert.NotEqual(t, firstID, session.getDisplayedTicket())
	})
	t.Run("a blank required field is focused, and a cleared field selects the default", func(t *testing.T) {
		session := openForm(t, "deploy")
		assert.Equal(t, []string{"service required", "stage required", "branch optional"}, session.ListTexts("label:has([name=argument]) > span"))
		assert.Empty(t, session.GetValue("#argument-2"))
		for _, field := range []struct{ id, keys string }{{"argument-1", "api"}, {"argument-2", "t"}} {
			session.Press(runButton)
			assert.Equal(t, field.id, session.Eval(`document.activeElement.id`))
			session.Type("#"+field.id, field.keys)
		}
		session.Type("#argument-3", "\b\r")
		session.WaitForText("#stdout", "api test main")
	})
	t.Run("priority, partition and labels remain after an error, and reach the ticket", func(t *testing.T) {
		session := openForm(t, "echo")
		session.Press("summary")
		session.Type("[name=priority]", "-7")
		session.Type("[name=partition]", unsafeMarkup)
		session.Type("[name=labels]", "a=b=c\r\rmarkup="+unsafeMarkup)
		session.Type("[name=json]", " ")
		session.Type("[name=input]", "{")
		session.PressAndWaitForLoad(runButton)
		assert.Zero(t, session.CountElements("main img"))
		session.Type("[name=input][aria-invalid]", "{}")
		session.Press(runButton)

		type jobOptions struct {
			Priority  int               `json:"priority"`
			Partition string            `json:"partition"`
			Labels    map[string]string `json:"labels"`
		}
		expected := jobOptions{Priority: -7, Partition: unsafeMarkup, Labels: map[string]string{"a": "b=c", "markup": unsafeMarkup}}
		assert.Equal(t, expected, harness.Decode[jobOptions](p.Get("/work/result?ticket="+session.getDisplayedTicket())))
	})
	t.Run("a form that predates an edit of its task is rejected", func(t *testing.T) {
		session, otherSession := openForm(t, "edited"), openForm(t, "echo")
		session.Type("#argument-1", "from")
		session.Type("#argument-2", "to")
		p.ReplaceFile("worklist.json", strings.Replace(runFormWorklist, `"source"}, {"name": "target"`, `"target"}, {"name": "source"`, 1))
		harness.WaitForValue(t, "the first argument's label", "target", func() string {
			return parseHiddenFields(getPage(t, p.Client, "/ui/run?task=edited")).Get("argumentLabel")
		})

		session.Press(runButton)
		session.WaitForText("#form-error", "task was changed in the worklist")
		assert.Equal(t, []string{"target", "source"}, session.ListTexts("label:has([name=argument]) b"))
		assert.Empty(t, p.ListRecords("task=edited"))
		session.Press(runButton)
		session.WaitForText("#stdout", "to from")
		otherSession.Press(runButton)
		p.WaitForSuccess(otherSession.getDisplayedTicket())
	})
	t.Run("Back works without JavaScript", func(t *testing.T) {
		session := dashboardSession{Tab: browser.NewTab(t), project: p}
		session.DisableScripts()
		session.Open(p.URL + "/ui/run?task=keyed")
		session.Type("#argument-1", "-f\r")
		session.WaitForText("#form-error", "must not start with")
		session.Type("#argument-1", "acme\r")
		session.getDisplayedTicket()
		session.Eval(`history.back()`)
		session.WaitForText("#run-form", "customer")
	})
	t.Run("a repeated submission queues one job", func(t *testing.T) {
		session := openForm(t, "workflow")
		selectFile(session, "a.txt", "content")
		assert.Equal(t, "1", session.Eval(`Promise.all([1, 2, 3].map(() => fetch("/ui/run", {method: "POST", body: new FormData(document.forms["run-form"])})))
			.then(responses => new Set(responses.map(response => response.url)).size)`))
		assert.Len(t, p.ListRecords("task=workflow"), 1)
	})
	t.Run("files keep their exact names", func(t *testing.T) {
		session := openForm(t, "upload")
		selectFile(session, "large", strings.Repeat("x", 2000))
		assert.Contains(t, session.Eval(`document.querySelector("[name=files]").validationMessage`), "files.maxSize")

		const name = "<b>\"写真\"%22\\\n.txt"
		selectFile(session, name, "content")
		session.Press("summary")
		session.Type("[name=labels]", "invalid")
		session.Press(runButton)
		session.WaitForText("#run-form", "Choose the files again")
		selectFile(session, name, "content")
		session.Type("[name=labels]", "a=b")
		session.Press(runButton)
		assert.Equal(t, name+":content|", p.WaitForSuccess(session.getDisplayedTicket()).Stdout)
	})
	t.Run("the front rejects oversized files", func(t *testing.T) {
		session := openForm(t, "upload")
		selectFile(session, "large", strings.Repeat("x", 2000))
		session.Eval(`document.forms["run-form"].submit()`) // skips the validation in the browser
		session.WaitForText("#form-error", "files.maxSize")
		assert.Equal(t, 1, session.CountElements("[name=files][aria-invalid]"))

		session.Press(runButton)
		p.WaitForSuccess(session.getDisplayedTicket()) // an empty file input is valid
	})
	t.Run("an oversized form gets a page", func(t *testing.T) {
		// Both bodies have 9 MiB: a euro sign has 9 bytes in a URL-encoded form, and 3 in a multipart form.
		for task, characterCount := range map[string]int{"echo": 1 << 20, "upload": 3 << 20} {
			session := openForm(t, task)
			session.Eval(`Object.assign(document.querySelector("[name=digest]"), {value: "€".repeat(%s)}).form.submit()`, strconv.Itoa(characterCount))
			session.WaitForText("#error-message", "over the limit of 8 MiB")
		}
	})
}
