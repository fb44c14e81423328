package history

// column binds a column name to a field of a row.
type column struct {
	name    string
	value   any // the field's value, for writing
	pointer any // the field's address, for scanning
}

func bindColumn[T any](name string, field *T) column {
	return column{name: name, value: *field, pointer: field}
}

// bindSummaryColumns returns the columns that a list page needs: all except the message, the files and the output.
func (r *row) bindSummaryColumns() []column {
	return []column{
		bindColumn("ticket", &r.ticket),
		bindColumn("sequence", &r.sequence),
		bindColumn("task", &r.task),
		bindColumn("status", &r.status),
		bindColumn("arguments", &r.arguments),
		bindColumn("arguments_raw", &r.argumentsRaw),
		bindColumn("domain", &r.domain),
		bindColumn("version", &r.version),
		bindColumn("priority", &r.priority),
		bindColumn("partition", &r.partition),
		bindColumn("superseded_by", &r.supersededBy),
		bindColumn("labels", &r.labels),
		bindColumn("idempotency_key", &r.idempotencyKey),
		bindColumn("parent", &r.parent),
		bindColumn("parent_task", &r.parentTask),
		bindColumn("is_step", &r.isStep),
		bindColumn("steps", &r.steps),
		bindColumn("steps_raw", &r.stepsRaw),
		bindColumn("reason", &r.reason),
		bindColumn("error", &r.error),
		bindColumn("error_raw", &r.errorRaw),
		bindColumn("exit_code", &r.exitCode),
		bindColumn("signal", &r.signal),
		bindColumn("worker", &r.worker),
		bindColumn("attempt", &r.attempt),
		bindColumn("attempts", &r.attempts),
		bindColumn("attempts_raw", &r.attemptsRaw),
		bindColumn("created_at", &r.createdAt),
		bindColumn("started_at", &r.startedAt),
		bindColumn("finished_at", &r.finishedAt),
		bindColumn("cpu_seconds", &r.cpuSeconds),
		bindColumn("max_rss_bytes", &r.maxRSSBytes),
		bindColumn("terminated_children", &r.terminatedChildren),
		bindColumn("stdout_bytes", &r.stdout.totalBytes),
		bindColumn("stdout_cut_at", &r.stdout.truncatedAt),
		bindColumn("stderr_bytes", &r.stderr.totalBytes),
		bindColumn("stderr_cut_at", &r.stderr.truncatedAt),
	}
}

// bindAllColumns returns every column except environment, which is a property of the Store.
func (r *row) bindAllColumns() []column {
	return append(r.bindSummaryColumns(),
		bindColumn("message", &r.message),
		bindColumn("message_raw", &r.messageRaw),
		bindColumn("files", &r.files),
		bindColumn("stdout", &r.stdout.text),
		bindColumn("stdout_raw", &r.stdout.raw),
		bindColumn("stderr", &r.stderr.text),
		bindColumn("stderr_raw", &r.stderr.raw),
	)
}

func getColumnNames(columns []column) []string {
	names := make([]string, len(columns))
	for i, column := range columns {
		names[i] = column.name
	}
	return names
}
