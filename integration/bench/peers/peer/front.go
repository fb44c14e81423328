package peer

import (
	"context"
	"encoding/json"

	"github.com/gofiber/fiber/v2"
)

// Job is the data field of a submit request.
type Job struct {
	TaskName string          `json:"taskName"`
	Argument json.RawMessage `json:"argument"`
}

// Queue is the part of a peer that its front uses. Statuses have Workaholic's names.
type Queue interface {
	Ping(ctx context.Context) error
	Enqueue(ctx context.Context, job Job) (ticket string, err error)
	// EnqueueBatch uses the peer's fastest method. It returns no tickets, because River's has none.
	EnqueueBatch(ctx context.Context, jobs []Job) error
	// GetStatus returns "" for an unknown ticket.
	GetStatus(ctx context.Context, ticket string) (string, error)
	// CountJobs returns the number of jobs by status.
	CountJobs(ctx context.Context) (map[string]int, error)
}

type submitResponse struct {
	Result bool   `json:"result"`
	Ticket string `json:"ticket,omitempty"`
}

// serveQueue serves the API on address. It uses Workaholic's HTTP library, so that only the queue differs.
func serveQueue(queue Queue, tasks Worklist, address string) error {
	app := fiber.New(fiber.Config{DisableStartupMessage: true})

	app.Get("/readyz", func(c *fiber.Ctx) error { return queue.Ping(c.UserContext()) })

	app.Post("/work/new", func(c *fiber.Ctx) error {
		var body struct{ Data Job }
		if err := json.Unmarshal(c.Body(), &body); err != nil {
			return fiber.ErrBadRequest
		}
		if _, exists := tasks[body.Data.TaskName]; !exists {
			return fiber.ErrNotFound
		}
		ticket, err := queue.Enqueue(c.UserContext(), body.Data)
		if err != nil {
			return err
		}
		return c.JSON(submitResponse{Result: true, Ticket: ticket})
	})

	app.Post("/work/batch", func(c *fiber.Ctx) error {
		var body struct{ Data []Job }
		if err := json.Unmarshal(c.Body(), &body); err != nil {
			return fiber.ErrBadRequest
		}
		for _, job := range body.Data {
			if _, exists := tasks[job.TaskName]; !exists {
				return fiber.ErrNotFound
			}
		}
		if err := queue.EnqueueBatch(c.UserContext(), body.Data); err != nil {
			return err
		}
		return c.JSON(submitResponse{Result: true})
	})

	app.Get("/work/status", func(c *fiber.Ctx) error {
		status, err := queue.GetStatus(c.UserContext(), c.Query("ticket"))
		if err != nil {
			return err
		}
		return c.JSON(status)
	})

	// All tasks share one queue, so there is one item.
	app.Get("/tasks", func(c *fiber.Ctx) error {
		counts, err := queue.CountJobs(c.UserContext())
		if err != nil {
			return err
		}
		return c.JSON(fiber.Map{"items": []fiber.Map{{"counts": counts}}})
	})

	return app.Listen(address)
}
