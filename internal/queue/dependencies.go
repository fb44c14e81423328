package queue

import (
	"cmp"
	"context"

	"workaholic/internal/protocol"
	"workaholic/internal/ticket"
)

// packDependencies returns the argument dependencies of enqueue.lua.
func packDependencies(dependencies []ticket.Dependency) []byte {
	var packed []byte
	for _, dependency := range dependencies {
		packed = append(packed, dependency.ID[:]...)
		packed = append(packed, byte(len(dependency.Name)))
		packed = append(packed, dependency.Name...)
	}
	return packed
}

// ReadDependencies returns the run's dependencies from index on, in the order of its request: at least one, and up to about 1 MiB.
// It returns none at the end, and apierror.NotFound if the run's lease has ended. OpenInput can then read their files.
func (q *Queue) ReadDependencies(ctx context.Context, run protocol.Run, index int) ([]protocol.Dependency, error) {
	reply, err := q.runScript(ctx, "read_dependencies", run.Ticket[:], run.Token, index)
	if err == nil {
		err = resolveBlobRanges(ctx, reply, q.readBlobRange)
	}
	if err != nil || reply == nil {
		return nil, cmp.Or(err, errStaleRun)
	}
	var dependencies []protocol.Dependency
	for reader := newReplyReader(reply); reader.hasNext(); {
		dependencies = append(dependencies, parseDependency(reader.readArray()))
	}
	return dependencies, nil
}

func parseDependency(reader *replyReader) protocol.Dependency {
	id, name := reader.readUUID(), reader.readString()
	dependency := protocol.Dependency{Result: protocol.DependencyResult{
		Name:     ticket.ZeroToNil(name),
		Ticket:   id,
		Status:   parseStatusCode(reader.readString()),
		Reason:   ticket.ZeroToNil(ticket.Reason(reader.readString())),
		ExitCode: reader.readExitCode(),
		Message:  ticket.MessageJSON(reader.readBytes()),
	}}
	if manifest := reader.readBlobRange(); manifest.BlobID != "" {
		dependency.Files = &protocol.InputFiles{Manifest: manifest, Directory: cmp.Or(name, id.String())}
	}
	return dependency
}
