// Package osutil wraps the operating system facilities that the roles share: process supervision,
// file locks, temporary directories and the release of unused memory.
//
// Only Linux supports all of it. On macOS, a process that leaves its process group cannot be tracked.
package osutil
