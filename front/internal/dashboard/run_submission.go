package dashboard

import (
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"slices"
	"strings"
	"unicode/utf8"

	"workaholic/front/internal/dashboard/view"
	"workaholic/front/internal/httpapi"
	"workaholic/front/internal/service"
	"workaholic/internal/api"
	"workaholic/internal/apierror"
	"workaholic/internal/ticket"
	"workaholic/internal/worklist"
)

// fieldError is an error in the value of one field of the Run form.
type fieldError struct {
	error
	fieldID string
}

func (e fieldError) Unwrap() error { return e.error }

// withField attributes err, which may be nil, to the field fieldID.
func withField(fieldID string, err error) error {
	if err == nil {
		return nil
	}
	return fieldError{err, fieldID}
}

// findInvalidField returns the ID of the field that caused err, or "" if there is none.
func findInvalidField(form view.RunForm, err error) string {
	if fieldErr, ok := errors.AsType[fieldError](err); ok {
		return fieldErr.fieldID
	}
	isGeneric := form.Definition == nil
	switch {
	case isGeneric && (errors.Is(err, apierror.UnknownTask) || errors.Is(err, service.ErrMissingTaskName)):
		return "task"
	case isGeneric && errors.Is(err, apierror.BadArguments):
		return "lines"
	case form.HadFiles && form.AcceptsFiles() && (errors.Is(err, apierror.TooLarge) || errors.Is(err, apierror.BadRequest)):
		return "files"
	}
	return ""
}

// buildSubmission converts form to a job, which it validates as /work/new does.
func buildSubmission(form view.RunForm) (ticket.Submission, error) {
	if !utf8.ValidString(strings.Join(append(collectArguments(form), form.Task), " ")) {
		return ticket.Submission{}, httpapi.NewBadRequest("cannot read the form; send it as UTF-8")
	}
	arguments, argumentsErr := resolveArguments(form)
	input, inputIsJSON, inputErr := parseInput(form)
	priority, priorityErr := parsePriority(form.Priority)
	labels, labelsErr := parseLabels(form.Labels)
	delay, delayErr := httpapi.ParseSeconds("the delay", cmp.Or(form.Delay, "0"), api.MaxDelay)
	job := ticket.Submission{
		Task:           form.Task,
		Domain:         form.Domain,
		Input:          input,
		Delay:          delay,
		IdempotencyKey: form.IdempotencyKey,
		Priority:       priority,
		Partition:      form.Partition,
		Labels:         labels,
		Request:        ticket.Request{Arguments: arguments, Version: form.Version, InputIsJSON: inputIsJSON},
	}
	return job, cmp.Or( // in the order of the form
		argumentsErr,
		withField("input", inputErr),
		withField("priority", priorityErr),
		withField("partition", httpapi.ValidateIdentifier("the partition", form.Partition)),
		withField("labels", labelsErr),
		withField("delay", delayErr),
		withField("domain", httpapi.ValidateIdentifier("the domain", form.Domain)),
		withField("version", validateVersion(form)),
		service.ValidateSubmission(&job),
	)
}

// collectArguments returns the values of the single fields, followed by each line of the multi-line field.
func collectArguments(form view.RunForm) []string {
	lines := strings.TrimRight(form.Lines, "\n")
	if lines == "" {
		return form.Values
	}
	return slices.Concat(form.Values, strings.Split(lines, "\n"))
}

// resolveArguments returns the job's arguments, with the default for each blank field.
func resolveArguments(form view.RunForm) ([]string, error) {
	arguments := slices.Clone(collectArguments(form))
	fields := form.Fields()
	var validator service.ArgumentValidator
	for index, value := range arguments {
		if len(fields) == 0 {
			break // the queue rejects the arguments
		}
		field := fields[min(index, len(fields)-1)]
		switch {
		case field.Repeat || index >= len(fields):
		case value == "" && field.IsRequired():
			return nil, withField(field.ID, apierror.New(apierror.BadArguments, "the argument %q is required; enter a value", field.Label))
		case value == "":
			arguments[index] = *field.Default
		case value == field.GetOptionValue(""):
			arguments[index] = ""
		}
		if err := validator.ValidateArgument(index, arguments[index]); err != nil {
			return nil, withField(field.ID, err)
		}
		if form.Definition == nil {
			continue
		}
		if err := form.Definition.ValidateArgument(index, arguments[index]); err != nil {
			return nil, withField(field.ID, apierror.New(apierror.BadArguments, "%v", err))
		}
	}
	return arguments, nil
}

func validateVersion(form view.RunForm) error {
	if err := httpapi.ValidateIdentifier("the version", form.Version); err != nil || form.Definition == nil {
		return err
	}
	if err := form.Definition.ValidateVersion(form.Version); err != nil {
		return apierror.New(apierror.BadArguments, "%v", err)
	}
	return nil
}

// parsePriority returns nil for an empty text, which selects the task's priority.
func parsePriority(text string) (*int, error) {
	if text == "" {
		return nil, nil
	}
	priority, err := httpapi.ParseInt("the priority", text, worklist.MinPriority, worklist.MaxPriority)
	return &priority, err
}

// parseLabels parses one KEY=VALUE on each line, and ignores blank lines.
func parseLabels(text string) (ticket.Labels, error) {
	var labels ticket.Labels
	for line := range strings.SplitSeq(text, "\n") {
		if strings.TrimSpace(line) == "" {
			continue
		}
		key, value, hasValue := strings.Cut(line, "=")
		if !hasValue {
			return nil, httpapi.NewBadRequest("the label %.100q has no value; write KEY=VALUE, such as customer=acme", line)
		}
		if _, isDuplicate := labels[key]; isDuplicate {
			return nil, httpapi.NewBadRequest("the label %.100q is repeated; give each key once", key)
		}
		if err := service.ValidateLabel(key, value, len(labels)+1); err != nil {
			return nil, err
		}
		if labels == nil {
			labels = ticket.Labels{}
		}
		labels[key] = value
	}
	return labels, nil
}

// parseInput returns the job's input. JSON is compacted and then treated like the input field of
// /work/new: null is no input, and a string is text.
func parseInput(form view.RunForm) (input []byte, isJSON bool, err error) {
	if form.Input == "" {
		return nil, false, nil
	}
	if !form.InputIsJSON {
		return []byte(form.Input), false, nil
	}
	value := jsontext.Value(form.Input)
	if err := value.Format(); err != nil {
		return nil, false, httpapi.NewBadRequest("the input is not JSON; correct it, or send it as text")
	}
	switch value.Kind() {
	case 'n':
		return nil, false, nil
	case '"':
		var text string
		err := json.Unmarshal(value, &text)
		return []byte(text), false, err
	}
	return value, true, nil
}
