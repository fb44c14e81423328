package testbed

import "os"

// StartBundleStore starts `rclone serve s3` and adds it to tb.Config, so it must be called before Start.
// It returns the directory that backs the bucket, and a function that stops the server.
func (tb *Testbed) StartBundleStore() (bucketDir string, stop func(), err error) {
	ports, err := findFreePorts(1)
	if err != nil {
		return "", nil, err
	}
	address := formatLoopbackAddress(ports[0])
	store := &BundleStore{Endpoint: "http://" + address, Bucket: "jobs", AccessKey: "bench", SecretKey: "bench-secret"}
	tb.Config.Bundles = store
	bucketDir = tb.Path("store/" + store.Bucket)
	if err := os.MkdirAll(bucketDir, 0o700); err != nil {
		return "", nil, err
	}
	// Without --etag-hash=, rclone would read the whole zip for each ETag, which S3 has precomputed.
	server, err := tb.startProcess("store", []string{
		"rclone", "serve", "s3", tb.Path("store"), "--config=", "--etag-hash=",
		"--addr", address, "--auth-key", store.AccessKey + "," + store.SecretKey,
	})
	if err != nil {
		return "", nil, err
	}
	if err := tb.waitForListener("the store", "tcp", address); err != nil {
		server.stop()
		return "", nil, err
	}
	return bucketDir, server.stop, nil
}
