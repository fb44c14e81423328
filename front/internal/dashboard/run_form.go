package dashboard

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json/v2"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gofiber/fiber/v2"
	"github.com/google/uuid"

	"workaholic/front/internal/auth"
	"workaholic/front/internal/dashboard/view"
	"workaholic/front/internal/service"
	"workaholic/internal/api"
	"workaholic/internal/apierror"
	"workaholic/internal/ticket"
)

var (
	errStaleForm = apierror.New(apierror.Conflict,
		"the task was changed in the worklist after this form was loaded, so no job was queued; check the updated form, and press Run again")
	errReusedForm = apierror.New(apierror.Conflict,
		"this form has already queued a job with other values; press Run again to queue a second job")
)

// ShowRunForm handles GET /ui/run. Without ?task= it lists the tasks to choose from.
func (h *Handler) ShowRunForm(ctx context.Context, r auth.Request) error {
	task := r.Query("task")
	if task == "" && r.Principal.HasScope(auth.ScopeRead) {
		tasks, err := h.service.ListTasks(ctx, r.Principal)
		if err != nil {
			return err
		}
		registered := slices.DeleteFunc(tasks, func(task api.Task) bool { return !task.Registered })
		isOutOfScope := len(registered) == 0 && !r.Principal.CanAccessAllTasks()
		return render(r, view.TaskPicker{List: searchTasks(r.Request, registered), IsOutOfScope: isOutOfScope})
	}
	schema, err := h.getFormSchema(ctx, r.Principal, task)
	if err != nil {
		return err
	}
	isRemote := schema.Definition != nil && schema.Definition.Remote
	return render(r, view.RunForm{RunSchema: schema, Task: task, IdempotencyKey: rand.Text(), InputIsJSON: isRemote})
}

// SubmitRunForm handles POST /ui/run. If the job is rejected, it shows the form again with its values.
func (h *Handler) SubmitRunForm(ctx context.Context, r auth.Request) error {
	fields, err := readFormFields(r.Request)
	if err != nil {
		return err
	}
	form := parseRunForm(fields)
	files := newFormFiles(r.Files, fields.Has("encodedFileNames"))

	var id uuid.UUID
	form.RunSchema, err = h.getFormSchema(ctx, r.Principal, form.Task)
	switch {
	case err != nil:
	case form.Definition != nil && fields.Has("digest") && fields.Get("digest") != form.Digest:
		form.RemapValues(fields["argumentLabel"])
		err = errStaleForm
	default:
		id, err = h.submitJob(ctx, r.Principal, form, files)
	}
	if err == nil {
		return redirect(r.Request, "/ui/ticket?ticket="+id.String())
	}
	if !acceptsHTML(r.Request) {
		return err
	}
	form.HadFiles = files.hasFiles()
	return renderRejectedForm(r, form, err)
}

// renderRejectedForm shows form with err. It keeps an idempotency key that is not known to be used, since
// the job may have been stored before Redis became unavailable.
func renderRejectedForm(r auth.Request, form view.RunForm, err error) error {
	form.Error = r.PrepareErrorResponse(err).Error
	form.InvalidField = findInvalidField(form, err)
	if form.IdempotencyKey == "" || errors.Is(err, errReusedForm) {
		form.IdempotencyKey = rand.Text()
	}
	if form.Definition == nil { // the generic form has one field for all arguments
		form.Lines = strings.Join(collectArguments(form), "\n")
	}
	r.Set(fiber.HeaderCacheControl, "private, no-cache") // with no-store, Back to the response of a POST is a browser error
	return render(r, form)
}

// getFormSchema returns the zero value for a principal that may submit jobs but not read definitions.
func (h *Handler) getFormSchema(ctx context.Context, principal *auth.Principal, task string) (view.RunSchema, error) {
	if !principal.HasScope(auth.ScopeRead) {
		return view.RunSchema{}, nil
	}
	definition, err := h.service.GetDefinition(ctx, principal, task)
	if err != nil {
		return view.RunSchema{}, err
	}
	catalog, err := h.queue.GetCatalog(ctx)
	if err != nil {
		return view.RunSchema{}, err
	}
	schema := view.RunSchema{Definition: service.RedactDefinition(principal, definition), MaxFileBytes: catalog.GetMaxInputBytes(task)}
	encoded, err := json.Marshal(schema, json.Deterministic(true), ticket.AllowInvalidUTF8)
	schema.Digest = fmt.Sprintf("%x", sha256.Sum256(encoded))
	return schema, err
}

func (h *Handler) submitJob(ctx context.Context, principal *auth.Principal, form view.RunForm, files *formFiles) (uuid.UUID, error) {
	job, err := buildSubmission(form)
	if err != nil {
		return uuid.Nil, err
	}
	request := service.SubmitRequest{Ticketing: true, Jobs: []ticket.Submission{job}, Files: files}
	err = h.service.Submit(ctx, principal, request)
	if errors.Is(err, apierror.Conflict) {
		return uuid.Nil, errReusedForm
	}
	return request.Jobs[0].ID, err
}
