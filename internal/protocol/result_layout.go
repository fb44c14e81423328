package protocol

import "fmt"

const resultLayoutFormat = "%d:%d:%d:%d"

// ResultLayout describes a run's result as one blob: the retained bytes of stdout, those of stderr, and the message.
type ResultLayout struct {
	OutputLimit  int64
	StdoutBytes  int64 // the full size of the stream
	StderrBytes  int64
	MessageBytes int64
}

// ParseResultLayout is the inverse of ResultLayout.String.
func ParseResultLayout(text string) (layout ResultLayout, err error) {
	_, err = fmt.Sscanf(text, resultLayoutFormat, &layout.OutputLimit, &layout.StdoutBytes, &layout.StderrBytes, &layout.MessageBytes)
	return layout, err
}

func (l ResultLayout) String() string {
	return fmt.Sprintf(resultLayoutFormat, l.OutputLimit, l.StdoutBytes, l.StderrBytes, l.MessageBytes)
}

// GetOutputSize returns the number of retained bytes of both streams.
func (l ResultLayout) GetOutputSize() int64 {
	return min(l.StdoutBytes, l.OutputLimit) + min(l.StderrBytes, l.OutputLimit)
}
