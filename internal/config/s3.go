package config

import (
	"cmp"
	"net/url"
	"strings"
)

const defaultS3Endpoint = "https://s3.amazonaws.com"

// S3 locates a bucket and its credentials. It is enabled if Bucket is set.
type S3 struct {
	Host      string // host or host:port
	TLS       bool
	Bucket    string
	Prefix    string // empty, or ends with a slash
	Region    string
	AccessKey string // empty selects the default AWS credential chain
	SecretKey string
}

// buildS3 validates the S3 keys of the section sectionName. contents is a noun phrase for the bucket's objects.
func (l *loader) buildS3(sectionName, contents string, section s3Settings) S3 {
	s3 := S3{
		Bucket:    section.Bucket,
		Region:    section.Region,
		AccessKey: l.parseSecret(sectionName+".access_key", section.AccessKey),
		SecretKey: l.parseSecret(sectionName+".secret_key", section.SecretKey),
	}
	if prefix := strings.Trim(section.Prefix, "/"); prefix != "" {
		s3.Prefix = prefix + "/"
	}
	endpoint, err := url.Parse(cmp.Or(section.Endpoint, defaultS3Endpoint))
	switch {
	case err != nil || !isHTTPOrigin(endpoint):
		l.fail(sectionName+".endpoint", "must be a URL such as https://s3.example.com, with no keys, bucket or path in it")
		return s3
	case section.Endpoint != "" && section.Bucket == "":
		l.fail(sectionName+".bucket", "is missing; name the bucket that holds %s", contents)
	case (section.AccessKey == "") != (section.SecretKey == ""):
		l.fail(sectionName+".secret_key", "and access_key go together; give both, or neither")
	}
	s3.Host = endpoint.Host
	s3.TLS = endpoint.Scheme == "https"
	return s3
}

// isHTTPOrigin reports whether endpoint is an HTTP or HTTPS URL with a host and no user, path or query.
func isHTTPOrigin(endpoint *url.URL) bool {
	isHTTP := endpoint.Scheme == "http" || endpoint.Scheme == "https"
	return isHTTP && endpoint.Host != "" && endpoint.User == nil && strings.Trim(endpoint.RequestURI(), "/") == ""
}
