package scenario

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"time"

	"workaholic/integration/bench/testbed"
)

// enqueueMillionJobs gives d a backlog of 1,000,000 tickets.
func enqueueMillionJobs(d *deployment) (verify func() error, err error) {
	d.backlog, err = d.SubmitBatches(testbed.SelectSize(d.Testbed, 1_000_000, 5000), d.jobs...)
	if err != nil {
		return nil, err
	}
	// Status requests are spread over the second half of the backlog, which the workers never reach.
	secondHalf := d.backlog[len(d.backlog)/2:]
	for i := range d.statusTickets {
		d.statusTickets[i] = secondHalf[i*len(secondHalf)/len(d.statusTickets)]
	}
	return nil, nil
}

// addWaitingClients opens 5,000 connections that each wait for the result of a different ticket.
// verify cancels those tickets, and requires that every client receives its result.
func addWaitingClients(d *deployment) (verify func() error, err error) {
	tickets, err := d.SubmitBatches(testbed.SelectSize(d.Testbed, 5000, 50), makeUnclaimable(d.jobs...)...)
	if err != nil {
		return nil, err
	}
	conns := make([]net.Conn, len(tickets))
	address := d.FrontAddress()
	err = d.RunConcurrently(len(tickets), func(i int) (err error) {
		conns[i], err = net.Dial("tcp", address)
		if err != nil {
			return err
		}
		_, err = fmt.Fprintf(conns[i], "GET /work/result?wait=300&ticket=%s HTTP/1.1\r\nHost: %s\r\n\r\n", tickets[i], address)
		return err
	})
	if err != nil {
		return nil, err
	}
	// The front accepts connections in order, so a response on a new one shows that it has accepted all others.
	client := &http.Client{Timeout: testbed.WaitTimeout}
	response, err := client.Get(d.URL("/readyz"))
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()

	verify = func() error {
		return d.RunConcurrently(len(tickets), func(i int) error {
			defer conns[i].Close()
			if err := d.PostField("/work/cancel", "ticket", tickets[i]); err != nil {
				return err
			}
			return verifyCanceledResult(conns[i])
		})
	}
	return verify, d.VerifyQueued(tickets)
}

func verifyCanceledResult(conn net.Conn) error {
	if err := conn.SetReadDeadline(time.Now().Add(testbed.WaitTimeout)); err != nil {
		return err
	}
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		return fmt.Errorf("cannot read the response of a waiting client: %w", err)
	}
	defer response.Body.Close()
	var result record
	if err := json.NewDecoder(response.Body).Decode(&result); err != nil || result.Status != testbed.StatusErrored {
		return fmt.Errorf("a client did not wait until its ticket was canceled: it received %s and %+v", response.Status, result)
	}
	return nil
}
