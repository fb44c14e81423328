package metrics

import (
	"strconv"
	"strings"
)

const (
	contentType     = "text/plain; version=0.0.4; charset=utf-8"
	namePrefix      = "workaholic_"
	millisPerSecond = 1000
)

type metricType string

const (
	counterType   metricType = "counter"
	gaugeType     metricType = "gauge"
	histogramType metricType = "histogram"
)

var labelEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

// formatLabel returns name="value", with value escaped.
func formatLabel(name, value string) string {
	return name + `="` + labelEscaper.Replace(strings.ToValidUTF8(value, "\uFFFD")) + `"`
}

func convertBoolToInt(value bool) int64 {
	if value {
		return 1
	}
	return 0
}

// encoder writes Prometheus's text exposition format. Prometheus's client library would initialize
// protobuf's registries in every worker and client command, only to format values that Redis has
// already aggregated.
type encoder struct {
	buffer     []byte
	familyName string // of the samples that follow
}

// beginFamily writes the header of a metric. Its samples must follow.
func (e *encoder) beginFamily(name string, kind metricType, help string) {
	e.familyName = namePrefix + name
	e.writeStrings("# HELP ", e.familyName, " ", help, "\n")
	e.writeStrings("# TYPE ", e.familyName, " ", string(kind), "\n")
}

// writeInt writes a sample of the current family. suffix extends the family's name, as "_count" does.
func (e *encoder) writeInt(suffix string, value int64, labels ...string) {
	e.writeSeries(suffix, labels)
	e.buffer = strconv.AppendInt(e.buffer, value, 10)
	e.buffer = append(e.buffer, '\n')
}

// writeSeconds is like writeInt, but converts millis to seconds.
func (e *encoder) writeSeconds(suffix string, millis int64, labels ...string) {
	e.writeSeries(suffix, labels)
	e.buffer = strconv.AppendFloat(e.buffer, float64(millis)/millisPerSecond, 'f', -1, 64)
	e.buffer = append(e.buffer, '\n')
}

// writeSeries writes the part of a sample that precedes its value.
func (e *encoder) writeSeries(suffix string, labels []string) {
	e.writeStrings(e.familyName, suffix)
	separator := "{"
	for _, label := range labels {
		e.writeStrings(separator, label)
		separator = ","
	}
	if len(labels) > 0 {
		e.writeStrings("}")
	}
	e.writeStrings(" ")
}

func (e *encoder) writeStrings(parts ...string) {
	for _, part := range parts {
		e.buffer = append(e.buffer, part...)
	}
}
