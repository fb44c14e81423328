package client

import (
	"context"
	"encoding/json/v2"
	"maps"
	"net/http"
	"net/url"

	"workaholic/internal/api"
	"workaholic/internal/ticket"
)

// EncodeFilterQuery returns filter as the query of /work/list or /work/count.
func EncodeFilterQuery(filter ticket.Filter) url.Values {
	query := url.Values{
		"task":      {filter.Task},
		"status":    {string(filter.Status)},
		"reason":    {string(filter.Reason)},
		"partition": {filter.Partition},
		"label":     filter.Labels,
	}
	maps.DeleteFunc(query, func(_ string, values []string) bool { return len(values) == 0 || len(values) == 1 && values[0] == "" })
	if filter.Since != 0 {
		query.Set("since", filter.Since.String())
	}
	if filter.Until != 0 {
		query.Set("until", filter.Until.String())
	}
	return query
}

// ApplyBulk applies action to the tickets that match request.Filter, and returns their number. It has no timeout,
// because its duration depends on that number; TCP keep-alive detects a lost front. Do not repeat it after an
// error for which IsAmbiguous is true: it may have taken effect, and a repeat also covers newer tickets.
func (c *Client) ApplyBulk(ctx context.Context, action ticket.Action, request api.BulkRequest) (result api.BulkResponse, err error) {
	body, err := json.Marshal(request)
	if err != nil {
		return result, err
	}
	response, err := c.sendRequest(ctx, http.MethodPost, "/work/"+string(action), nil, body)
	if err != nil {
		return result, err
	}
	err = c.decodeResponse(response, &result)
	return result, err
}
