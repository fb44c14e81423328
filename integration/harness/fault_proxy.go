package harness

import (
	"bytes"
	"math/rand/v2"
	"net"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const (
	proxyChunkBytes = 64 << 10 // maximum size of one read
	proxyQueueDepth = 64       // chunks that may await delivery in each direction
)

// FaultProxy is a TCP proxy that injects network faults between clients and a loopback server
// that the test started.
type FaultProxy struct {
	t          testing.TB
	port       int
	serverPort int

	mutex             sync.Mutex   // guards the fields below and the flags of every proxyConnection
	listener          net.Listener // nil after StopListening
	connections       map[*proxyConnection]bool
	faults            proxyFaults
	dropReplyTrigger  []byte // the text given to DropReply, until it has matched
	droppedReplyCount int
}

// proxyFaults are the faults that apply to all connections until Restore.
type proxyFaults struct {
	disconnected    bool
	discardRequests bool
	discardReplies  bool
	replyLatency    time.Duration
	replyJitter     time.Duration
}

// proxyConnection pairs a client's connection with the proxy's connection to the server.
type proxyConnection struct {
	client, server net.Conn
	blackholed     bool
	dropNextReply  bool
}

// proxyChunk is the data of one read, and the earliest time at which to forward it.
type proxyChunk struct {
	data      []byte
	deliverAt time.Time
}

// NewFaultProxy starts a proxy to server with no fault active. It stops when the test ends.
func NewFaultProxy(t testing.TB, server Endpoint) *FaultProxy {
	t.Helper()
	p := &FaultProxy{t: t, port: ReservePort(t), serverPort: server.Port(), connections: map[*proxyConnection]bool{}}
	p.Restore()
	t.Cleanup(p.StopListening)
	return p
}

// Port returns the loopback port that clients connect to.
func (p *FaultProxy) Port() int { return p.port }

// Disconnect closes every open connection. Until Restore, new ones are accepted and closed at once.
func (p *FaultProxy) Disconnect() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.faults.disconnected = true
	for connection := range p.connections {
		connection.close()
	}
	clear(p.connections)
}

// StopListening closes every open connection. Until Restore, new ones fail with ECONNREFUSED.
func (p *FaultProxy) StopListening() {
	p.Disconnect()
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.listener != nil {
		_ = p.listener.Close()
		p.listener = nil
	}
}

// DelayReplies delays all data from the server by latency ± jitter, until Restore.
func (p *FaultProxy) DelayReplies(latency, jitter time.Duration) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.faults.replyLatency = latency
	p.faults.replyJitter = jitter
}

// DiscardRequests discards all data from clients until Restore. Connections stay open with a gap
// in their stream, so call Disconnect before Restore.
func (p *FaultProxy) DiscardRequests() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.faults.discardRequests = true
}

// DiscardReplies is like DiscardRequests, for the data from the server.
func (p *FaultProxy) DiscardReplies() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.faults.discardReplies = true
}

// Restore ends the faults of Disconnect, StopListening, DelayReplies, DiscardRequests and DiscardReplies.
func (p *FaultProxy) Restore() {
	p.t.Helper()
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.faults = proxyFaults{}
	if p.listener == nil {
		listener, err := net.Listen("tcp", formatLoopbackAddress(p.port))
		require.NoError(p.t, err)
		p.listener = listener
		go p.acceptConnections(listener)
	}
}

// Blackhole makes the open connections discard everything, including a close, as when a firewall
// loses their state. New connections are unaffected.
func (p *FaultProxy) Blackhole() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for connection := range p.connections {
		connection.blackholed = true
	}
}

// DropReply drops one reply: that of the next request or reply that contains text. The server
// receives the request, and the client's connection is closed in place of the reply.
func (p *FaultProxy) DropReply(text string) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.dropReplyTrigger = []byte(text)
}

// CountDroppedReplies returns the number of replies that DropReply has dropped.
func (p *FaultProxy) CountDroppedReplies() int {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return p.droppedReplyCount
}

func (p *FaultProxy) acceptConnections(listener net.Listener) {
	for {
		client, err := listener.Accept()
		if err != nil {
			return
		}
		go p.serveClient(client)
	}
}

func (p *FaultProxy) serveClient(client net.Conn) {
	server, err := net.Dial("tcp", formatLoopbackAddress(p.serverPort))
	if err != nil {
		_ = client.Close()
		return
	}
	connection := &proxyConnection{client: client, server: server}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.faults.disconnected {
		connection.close()
		return
	}
	p.connections[connection] = true
	go p.relayStream(connection, client, server)
	go p.relayStream(connection, server, client)
}

// relayStream forwards one direction of connection until source ends. Reading continues while a
// chunk is delayed, so that the delays of consecutive chunks do not accumulate.
func (p *FaultProxy) relayStream(connection *proxyConnection, source, destination net.Conn) {
	isReply := source == connection.server
	chunks := make(chan proxyChunk, proxyQueueDepth)
	go p.readChunks(source, isReply, chunks)
	for chunk := range chunks {
		time.Sleep(time.Until(chunk.deliverAt))
		if forward := p.applyFaults(connection, chunk.data, isReply); forward {
			_, _ = destination.Write(chunk.data) // the opposite relay detects a broken connection
		}
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if !connection.blackholed {
		connection.close()
		delete(p.connections, connection)
	}
}

// readChunks sends the data of source to chunks, and closes chunks after the first read error.
func (p *FaultProxy) readChunks(source net.Conn, isReply bool, chunks chan<- proxyChunk) {
	defer close(chunks)
	buffer := make([]byte, proxyChunkBytes)
	for {
		byteCount, err := source.Read(buffer)
		if err != nil {
			return
		}
		chunk := proxyChunk{data: bytes.Clone(buffer[:byteCount]), deliverAt: time.Now()}
		if isReply {
			chunk.deliverAt = chunk.deliverAt.Add(p.sampleReplyDelay())
		}
		chunks <- chunk
	}
}

func (p *FaultProxy) sampleReplyDelay() time.Duration {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return p.faults.replyLatency - p.faults.replyJitter + rand.N(2*p.faults.replyJitter+1)
}

// applyFaults applies the active faults to data, and reports whether to forward it.
func (p *FaultProxy) applyFaults(connection *proxyConnection, data []byte, isReply bool) (forward bool) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if connection.blackholed || (isReply && p.faults.discardReplies) || (!isReply && p.faults.discardRequests) {
		return false
	}
	if p.dropReplyTrigger != nil && bytes.Contains(data, p.dropReplyTrigger) {
		connection.dropNextReply = true
		p.dropReplyTrigger = nil
	}
	// After NOSCRIPT Redis has applied nothing yet, so the reply to drop is that of the retry.
	if isReply && connection.dropNextReply && !bytes.HasPrefix(data, []byte("-NOSCRIPT")) {
		p.droppedReplyCount++
		connection.dropNextReply = false
		connection.close()
		return false
	}
	return true
}

func (c *proxyConnection) close() {
	_ = c.client.Close()
	_ = c.server.Close()
}
