package httpapi

import (
	"encoding/json/v2"

	"github.com/gofiber/fiber/v2"

	"workaholic/internal/ticket"
)

// WriteJSON writes value as the JSON response body.
func (r Request) WriteJSON(value any) error {
	r.Response().Header.SetContentType(fiber.MIMEApplicationJSONCharsetUTF8)
	return json.MarshalWrite(r.Ctx, value, ticket.AllowInvalidUTF8, json.Deterministic(true))
}

// WriteRawJSON writes the concatenation of parts, which must be valid JSON. It saves hot paths
// the cost of marshaling.
func (r Request) WriteRawJSON(parts ...string) error {
	response := r.Response()
	response.Header.SetContentType(fiber.MIMEApplicationJSONCharsetUTF8)
	for _, part := range parts {
		response.AppendBodyString(part)
	}
	return nil
}

// WriteOK writes the response of a successful request that returns no data.
func (r Request) WriteOK() error { return r.WriteRawJSON(`{"result":true}`) }
