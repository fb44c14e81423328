package rest

import (
	"slices"

	"github.com/google/uuid"

	"workaholic/front/internal/httpapi"
	"workaholic/front/internal/service"
	"workaholic/internal/ticket"
)

func decodeLabels(d *httpapi.Decoder) ticket.Labels {
	labels := ticket.Labels{}
	for key := range d.ReadObject("labels") {
		labels[key] = d.ReadString("each label")
		d.Fail(service.ValidateLabel(key, labels[key], len(labels)))
	}
	return labels
}

// decodeDependsOn omits repeated entries. The service resolves those that have only a name.
func decodeDependsOn(d *httpapi.Decoder) []ticket.Dependency {
	var dependencies []ticket.Dependency
	isListed := map[ticket.Dependency]bool{}
	isNameUsed := map[string]bool{}
	for i := range d.ReadList("dependsOn") {
		dependency := decodeDependency(d)
		switch {
		case i == ticket.MaxDependencies:
			d.Fail(httpapi.NewBadRequest("dependsOn has more than the limit of 10,000 entries; add a job that depends on a part of them"))
		case dependency == ticket.Dependency{}:
			d.Fail(httpapi.NewBadRequest("dependsOn has an empty entry; give a ticket id, or the name of an earlier job of the batch"))
		case isListed[dependency]:
		case dependency.Name != "" && isNameUsed[dependency.Name]:
			d.Fail(httpapi.NewBadRequest("dependsOn has the name %.100q for two tickets; rename one", dependency.Name))
		default:
			isListed[dependency], isNameUsed[dependency.Name] = true, true
			dependencies = append(dependencies, dependency)
		}
	}
	return dependencies
}

// decodeDependency decodes a ticket ID, a name, or an object with both.
func decodeDependency(d *httpapi.Decoder) ticket.Dependency {
	const description = "each entry of dependsOn"
	if d.PeekKind() != '{' {
		text := d.ReadString(description)
		if id, err := uuid.Parse(text); err == nil {
			return ticket.Dependency{ID: id}
		}
		return ticket.Dependency{Name: text}
	}
	var name, idText string
	for field := range d.ReadObject(description) {
		switch field {
		case "name":
			name = d.ReadString(field)
		case "ticket":
			idText = d.ReadString(field)
		default:
			d.Fail(httpapi.NewUnknownFieldError("an entry of dependsOn", field, []string{"name", "ticket"}))
		}
	}
	id, err := uuid.Parse(idText)
	if err != nil || id == uuid.Nil {
		d.Fail(httpapi.NewBadRequest("an object in dependsOn has the ticket %.100q; give it a name and a ticket id", idText))
	}
	d.Fail(service.ValidateJobName(name))
	return ticket.Dependency{ID: id, Name: name}
}

func decodeRunIf(d *httpapi.Decoder) ticket.RunIf {
	runIf := ticket.RunIf(d.ReadString("runIf"))
	if !slices.Contains(ticket.RunIfValues, runIf) {
		d.Fail(httpapi.NewBadRequest("invalid runIf %.40q: must be success, failure or always", runIf))
	}
	return runIf
}
