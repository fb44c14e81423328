package osutil

import (
	"bytes"
	"strconv"
	"syscall"
)

const (
	bytesPerKilobyte = 1024
	procBufferSize   = 1024
)

// readProcFile returns the content of /proc/pid/name, or nil if it is unreadable.
// It makes half as many system calls as os.ReadFile.
func readProcFile(pid int, name string) (content []byte) {
	fd, err := syscall.Open("/proc/"+strconv.Itoa(pid)+"/"+name, syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	defer func() { _ = syscall.Close(fd) }()
	var buffer [procBufferSize]byte
	for {
		byteCount, _ := syscall.Read(fd, buffer[:])
		if byteCount <= 0 {
			return content
		}
		content = append(content, buffer[:byteCount]...)
	}
}

// readProcField returns the value of the line "key: value" in /proc/pid/name, or nil. It must not be the first line.
func readProcField(pid int, name, key string) []byte {
	_, rest, _ := bytes.Cut(readProcFile(pid, name), []byte("\n"+key+":"))
	value, _, _ := bytes.Cut(rest, []byte("\n"))
	return bytes.TrimSpace(value)
}

// parseKilobytes converts a value such as "12 kB" to bytes.
func parseKilobytes(value []byte) int64 {
	return parseInteger(bytes.TrimSuffix(value, []byte(" kB"))) * bytesPerKilobyte
}

func parseInteger(text []byte) int64 {
	number, _ := strconv.ParseInt(string(text), 10, 64)
	return number
}
