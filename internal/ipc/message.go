package ipc

import (
	"cmp"
	"encoding/gob"
	"io"

	"workaholic/internal/config"
)

// ControlMessage is a message from a boss to a child. A zero field leaves the child's setting unchanged.
type ControlMessage struct {
	Config     *config.Config // always set in the first message
	Front      *FrontEndpoint // set in the first message to a thin worker
	Assignment *Assignment    // a worker claims no job before it has one
	Stop       StopMode
}

// FrontEndpoint is the front through which a thin worker reaches the queue.
type FrontEndpoint struct {
	URL, Token string
}

// Assignment specifies the jobs that a worker may claim.
type Assignment struct {
	Worklist     []byte     // an encoded worklist.List of the pool's tasks
	Groups       [][]string // the task names that each pattern in the pool's tasks matches
	Domain       string
	Env          []string // from the pool's env_file
	FencingToken string   // empty unless a global maximum caps the pool
}

// StopMode specifies how a child must stop. A greater value is more urgent.
type StopMode int

// The stop modes, in order of urgency.
const (
	StopNone      StopMode = iota
	StopGraceful           // finish the current job, and claim no other
	StopInterrupt          // terminate the current job, and requeue it
	StopOrphaned           // the boss has exited: kill the current job
)

// ReceiveMessages returns a channel of the messages decoded from input.
// When input ends, the channel delivers a final StopOrphaned message and is closed.
func ReceiveMessages(input io.Reader) <-chan ControlMessage {
	messages := make(chan ControlMessage)
	go func() {
		defer close(messages)
		decoder := gob.NewDecoder(input)
		for {
			var message ControlMessage
			if err := decoder.Decode(&message); err != nil {
				messages <- ControlMessage{Stop: StopOrphaned}
				return
			}
			messages <- message
		}
	}()
	return messages
}

// Sender writes control messages without blocking its caller, even if the child is suspended.
// It is not safe for concurrent use.
type Sender struct {
	pending chan ControlMessage
}

// NewSender returns a Sender that writes to output, and closes output after Close.
func NewSender(output io.WriteCloser) *Sender {
	s := &Sender{pending: make(chan ControlMessage, 1)}
	go func() {
		encoder := gob.NewEncoder(output)
		for message := range s.pending {
			_ = encoder.Encode(message) // the boss detects a dead child by its exit
		}
		_ = output.Close()
	}()
	return s
}

// Send queues message. If an earlier message is still pending, Send merges the two.
func (s *Sender) Send(message ControlMessage) {
	select {
	case earlier := <-s.pending:
		message = ControlMessage{
			Config:     cmp.Or(message.Config, earlier.Config),
			Front:      cmp.Or(message.Front, earlier.Front),
			Assignment: cmp.Or(message.Assignment, earlier.Assignment),
			Stop:       max(message.Stop, earlier.Stop),
		}
	default:
	}
	s.pending <- message
}

// Close closes the output once the pending message is written. No call may follow it.
func (s *Sender) Close() { close(s.pending) }
