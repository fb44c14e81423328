package workerapi

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"

	"github.com/google/uuid"

	"workaholic/front/internal/auth"
	"workaholic/front/internal/httpapi"
	"workaholic/internal/api"
	"workaholic/internal/protocol"
	"workaholic/internal/worklist"
)

// newReportLimit returns the option that stops the decoding of one body after worklist.MaxPrefetch
// reports. A check after decoding would let a body of empty objects allocate a hundred times its size.
func newReportLimit() json.Options {
	reportCount := 0
	return json.WithUnmarshalers(json.UnmarshalFromFunc(func(*jsontext.Decoder, *protocol.Report) error {
		reportCount++
		if reportCount > worklist.MaxPrefetch {
			return fmt.Errorf("moreReports has more than %d items; send them in several requests", worklist.MaxPrefetch-1)
		}
		return errors.ErrUnsupported // selects the default decoding
	}))
}

// prepareReports validates the reports of request, and returns them with their token qualified.
// The queue applies a report only to a ticket that is leased under that token.
func prepareReports(principal *auth.Principal, request *api.FinishRequest) ([]protocol.Report, error) {
	reports := append([]protocol.Report{request.Report}, request.MoreReports...)
	qualifiedToken := principal.QualifyName(request.Report.Token)
	seenTickets := make(map[uuid.UUID]bool, len(reports))
	for index := range reports {
		report := &reports[index]
		if err := validateReport(report); err != nil {
			return nil, err
		}
		if report.Token != request.Report.Token {
			return nil, httpapi.NewBadRequest("moreReports[%d].token differs from report.token; send one request for each lease", index-1)
		}
		if seenTickets[report.Ticket] {
			return nil, httpapi.NewBadRequest("moreReports[%d] repeats the ticket %s; report each ticket once", index-1, report.Ticket)
		}
		seenTickets[report.Ticket] = true
		report.Token = qualifiedToken
	}
	return reports, nil
}
