package config

import "cmp"

const defaultBundleCacheBytes = 10 << 30

// Bundles configures the S3 store of bundles. It is enabled if Bucket is set.
type Bundles struct {
	S3
	CacheSize int64 // bytes
}

func (l *loader) buildBundles() Bundles {
	section := l.settings.Bundles
	if section == (bundleSettings{}) {
		return Bundles{}
	}
	return Bundles{
		S3:        l.buildS3("bundles", "the zips", section.s3Settings),
		CacheSize: cmp.Or(l.parseSize("bundles.cache_size", section.CacheSize), defaultBundleCacheBytes),
	}
}
