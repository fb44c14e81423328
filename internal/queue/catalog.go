package queue

import (
	"context"
	"encoding/json/v2"
	"fmt"

	"github.com/gomodule/redigo/redis"

	"workaholic/internal/apierror"
	"workaholic/internal/blobstore"
	"workaholic/internal/protocol"
	"workaholic/internal/ticket"
	"workaholic/internal/worklist"
)

// Catalog is an immutable snapshot of the task definitions that are in effect.
type Catalog struct {
	Tasks   map[string]*worklist.Definition // by task name
	version string
}

// GetCatalog returns the current catalog. If it has not changed, that costs one small read.
func (q *Queue) GetCatalog(ctx context.Context) (*Catalog, error) {
	// The version is read first: definitions that are newer than their version only cause another refresh.
	reply, err := q.runCommand(ctx, "HGET", q.keys.metadataKey(), "catalog")
	cached := q.cachedCatalog.Load()
	if err != nil || cached.version == replyString(reply) {
		return cached, err
	}
	definitions, err := redis.StringMap(q.runCommand(ctx, "HGETALL", q.keys.catalogKey()))
	if err != nil {
		return nil, err
	}
	catalog := &Catalog{Tasks: make(map[string]*worklist.Definition, len(definitions)), version: replyString(reply)}
	for name, encoded := range definitions {
		definition := &worklist.Definition{}
		if err := json.Unmarshal([]byte(encoded), definition); err != nil {
			return nil, fmt.Errorf("cannot read the task %q in Redis: %w", name, err)
		}
		catalog.Tasks[name] = definition
	}
	q.cachedCatalog.Store(catalog)
	return catalog, nil
}

// Publish replaces the tasks that a source registers. If registration.Tasks is nil, it only extends
// the source's TTL, and known is false if Redis has no such source. If registration.Stopped is set,
// it only removes the publisher.
func (q *Queue) Publish(ctx context.Context, registration protocol.Registration) (known bool, err error) {
	if registration.Stopped {
		return redis.Bool(q.runScript(ctx, "remove_publisher", registration.Source, registration.PublisherID))
	}
	refreshOnly := registration.Tasks == nil
	args := []any{registration.Source, registration.LoadError, refreshOnly, storageFormat, registration.PublisherID}
	for name, definition := range registration.Tasks {
		if q.blobVerifier != nil && q.blobs == nil { // a thin boss cannot know that its front has no store
			if err := definition.RejectFiles(name); err != nil {
				return false, apierror.New(apierror.BadRequest, "%v", err)
			}
		}
		var schedule []byte
		if definition.Schedule != nil {
			schedule = encodeJSON(definition.Schedule)
		}
		args = append(args, name, encodeJSON(definition), encodeJSON(newTaskPolicy(definition)), schedule)
	}
	return redis.Bool(q.runScript(ctx, "publish", args...))
}

// ListSources returns the load error of every published worklist, or "" if it has none or is stopped, by source.
func (q *Queue) ListSources(ctx context.Context) (map[string]string, error) {
	return redis.StringMap(q.runCommand(ctx, "HGETALL", q.keys.sourcesKey()))
}

// ValidateJobs checks jobs against their task definitions as Submit does, without enqueuing them.
func (q *Queue) ValidateJobs(ctx context.Context, jobs []ticket.Submission) error {
	catalog, err := q.GetCatalog(ctx)
	if err != nil {
		return err
	}
	return (&submitCall{jobs: jobs}).prepare(catalog)
}

func (c *Catalog) validateJob(job *ticket.Submission) error {
	definition := c.Tasks[job.Task]
	if definition == nil {
		return apierror.NewUnknownTask(job.Task)
	}
	if err := definition.ValidateArguments(job.Request.Arguments); err != nil {
		return apierror.New(apierror.BadArguments, "%v", err)
	}
	if err := definition.ValidateVersion(job.Request.Version); err != nil {
		return apierror.New(apierror.BadArguments, "%v", err)
	}
	if job.Files != nil {
		switch maxBytes := c.GetMaxInputBytes(job.Task); {
		case maxBytes == 0 && definition.IsWorkflow():
			return apierror.New(apierror.BadRequest, `the workflow %q takes no files; send none, or add "files": true to the task of one of its steps`, job.Task)
		case maxBytes == 0:
			return apierror.New(apierror.BadRequest, `the task %q takes no files; send none, or add "files": true to it in the worklist`, job.Task)
		case job.Files.Manifest.Offset > maxBytes: // the manifest follows the contents
			return blobstore.NewMaxSizeError(maxBytes)
		}
	}
	if _, err := c.buildSteps(definition, job.Request); err != nil {
		return apierror.New(apierror.BadArguments, "%v", err)
	}
	return nil
}
