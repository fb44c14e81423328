package ticket

// ZeroToNil returns a pointer to value, or nil if value is the zero value. It builds the
// fields of a Record that are null until they are known.
func ZeroToNil[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}

// NilToZero returns *pointer, or the zero value if pointer is nil.
func NilToZero[T any](pointer *T) T {
	if pointer == nil {
		var zero T
		return zero
	}
	return *pointer
}
