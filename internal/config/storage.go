package config

// Storage configures the blob store. At most one of Directory and Bucket is set.
type Storage struct {
	S3
	Directory string
}

// HasBlobStore reports whether there is a blob store. A private Redis has one by default.
func (c *Config) HasBlobStore() bool { return c.Redis.Private || c.Storage != Storage{} }

func (l *loader) buildStorage() Storage {
	section := l.settings.Storage
	hasS3Keys := section.s3Settings != s3Settings{}
	switch {
	case hasS3Keys && section.Directory != "":
		l.fail("storage.directory", "cannot be combined with the S3 keys of storage; give either a directory or a bucket")
	case hasS3Keys && section.Bucket == "":
		l.fail("storage.bucket", "is missing; name the bucket that holds the blobs")
	case hasS3Keys:
		return Storage{S3: l.buildS3("storage", "the blobs", section.s3Settings)}
	case l.isSet("storage.directory"):
		return Storage{Directory: l.parsePath("storage.directory", section.Directory)}
	}
	return Storage{}
}
