-- The new columns affect only the catalog. Their indexes are partial, and start empty.
ALTER TABLE workaholic_history
    ALTER COLUMN cpu_seconds DROP NOT NULL,
    ADD COLUMN terminated_children integer NOT NULL DEFAULT 0,
    ADD COLUMN priority smallint NOT NULL DEFAULT 0,
    ADD COLUMN partition text COLLATE "C",
    ADD COLUMN superseded_by uuid,
    ADD COLUMN labels jsonb,
    ADD COLUMN idempotency_key text,
    ADD COLUMN parent uuid,
    ADD COLUMN parent_task text,
    ADD COLUMN is_step boolean NOT NULL DEFAULT false,
    ADD COLUMN steps json,
    ADD COLUMN steps_raw bytea,
    ADD COLUMN files json,
    ADD COLUMN max_rss_bytes bigint;
CREATE INDEX workaholic_history_labels ON workaholic_history USING gin (labels jsonb_path_ops) WHERE labels IS NOT NULL;
CREATE INDEX workaholic_history_partition ON workaholic_history (environment, partition, sequence) WHERE partition IS NOT NULL;
