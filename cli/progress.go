package cli

import (
	"os"
	"time"

	"github.com/jedib0t/go-pretty/v6/progress"
)

const progressUpdateInterval = 100 * time.Millisecond

// progressBar displays progress on stderr, if that is a terminal.
type progressBar struct {
	*progress.Tracker
	renderDone chan struct{} // closed after the last frame is drawn
}

func startProgressBar(title string, total int64, units progress.Units) *progressBar {
	bar := &progressBar{
		Tracker:    &progress.Tracker{Message: title, Total: total, Units: units, AutoStopDisabled: true},
		renderDone: make(chan struct{}),
	}
	if !isTerminal(os.Stderr) {
		close(bar.renderDone)
		return bar
	}
	writer := progress.NewWriter()
	writer.SetOutputWriter(os.Stderr)
	writer.SetAutoStop(true)
	writer.SetTrackerPosition(progress.PositionRight)
	writer.SetUpdateFrequency(progressUpdateInterval)
	writer.Style().Visibility.ETA = true
	writer.AppendTracker(bar.Tracker)
	go func() {
		writer.Render()
		close(bar.renderDone)
	}()
	return bar
}

// Read advances the bar by len(uploaded). The S3 client reports upload progress through an io.Reader.
func (b *progressBar) Read(uploaded []byte) (int, error) {
	b.Increment(int64(len(uploaded)))
	return len(uploaded), nil
}

// Write advances the bar by len(downloaded).
func (b *progressBar) Write(downloaded []byte) (int, error) { return b.Read(downloaded) }

// stop marks the bar as done, or as failed if it is incomplete, and waits until its last frame is drawn.
func (b *progressBar) stop() {
	if b.Value() < b.Total {
		b.MarkAsErrored()
	} else {
		b.MarkAsDone()
	}
	<-b.renderDone
}
