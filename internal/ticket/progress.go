package ticket

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
)

// ParseProgress returns the member "progress" of message, or nil unless message is an object and that member is a number from 0 to 1.
func ParseProgress(message jsontext.Value) *float64 {
	if len(message) == 0 {
		return nil
	}
	var members struct {
		Progress *float64 `json:"progress"`
	}
	if json.Unmarshal(message, &members) != nil || members.Progress == nil || *members.Progress < 0 || *members.Progress > 1 {
		return nil
	}
	return members.Progress
}
