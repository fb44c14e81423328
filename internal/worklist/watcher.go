package worklist

import (
	"hash/maphash"
	"reflect"
	"sync/atomic"

	"workaholic/internal/configfile"
)

// Watcher reloads a worklist when it or one of its env files changes. It compares the files' contents,
// so it detects in-place writes and renames alike.
type Watcher struct {
	path       string
	validators []func(*List) error
	seed       maphash.Seed
	digests    map[string]uint64 // by path, for each file that the last load read
	state      atomic.Pointer[watchState]
}

type watchState struct {
	list      *List
	loadError string
}

// NewWatcher loads a worklist, which must be valid. Each of validators can reject this version and later ones.
func NewWatcher(path string, validators ...func(*List) error) (*Watcher, error) {
	w := &Watcher{path: path, validators: validators, seed: maphash.MakeSeed()}
	list, err := w.loadAndRecordDigests()
	if err != nil {
		return nil, err
	}
	w.state.Store(&watchState{list: list})
	return w, nil
}

// List returns the last valid list.
func (w *Watcher) List() *List {
	return w.state.Load().list
}

// LoadError returns the error message of the latest reload, or "" if it succeeded.
func (w *Watcher) LoadError() string {
	return w.state.Load().loadError
}

// Poll reloads the worklist if a file was modified, and reports whether List or LoadError changed. Only one goroutine may call it.
func (w *Watcher) Poll() (changed bool) {
	if !w.hasModifiedFile() {
		return false
	}
	previous := w.state.Load()
	next := watchState{list: previous.list}
	list, err := w.loadAndRecordDigests()
	if err != nil {
		next.loadError = err.Error()
	} else if !reflect.DeepEqual(list, previous.list) {
		next.list = list
	}
	w.state.Store(&next)
	return next != *previous
}

func (w *Watcher) hasModifiedFile() bool {
	for path, digest := range w.digests {
		if w.computeDigest(configfile.ReadText(path)) != digest {
			return true
		}
	}
	return false
}

func (w *Watcher) loadAndRecordDigests() (*List, error) {
	w.digests = map[string]uint64{}
	list, err := loadList(w.path, func(path string) ([]byte, error) {
		text, err := configfile.ReadText(path)
		// If several tasks reference a file, the first digest is kept, so the next Poll detects an edit between two reads.
		if _, exists := w.digests[path]; !exists {
			w.digests[path] = w.computeDigest(text, err)
		}
		return text, err
	})
	for i := 0; i < len(w.validators) && err == nil; i++ {
		err = w.validators[i](list)
	}
	return list, err
}

// computeDigest hashes the result of reading a file, so that a change of the error also counts as a modification.
func (w *Watcher) computeDigest(text []byte, err error) uint64 {
	if err != nil {
		return maphash.String(w.seed, err.Error())
	}
	return maphash.Bytes(w.seed, text)
}
