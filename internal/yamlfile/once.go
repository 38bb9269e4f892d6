package yamlfile

import "reflect"

type compiledKey struct {
	kind reflect.Type
	text string
}

type compiled[T any] struct {
	value T
	err   error
}

// Once returns what compile does, but calls it only once for each type T and key among all the files of n's Reader.
// Aliases let a short file repeat something costly thousands of times. The key must hold all that the result depends
// on, and the result is shared, so it must not be changed.
func Once[T any](n Node, key string, compile func() (T, error)) (T, error) {
	all, at := n.source.reader.compiled, compiledKey{reflect.TypeFor[T](), key}
	result, known := all[at].(compiled[T])
	if !known {
		result.value, result.err = compile()
		all[at] = result
	}
	return result.value, result.err
}
