// Package unraced serves the harness's own packages, which a worker compiles
// without the race detector's checks. They declare what they share with the code
// under test by [Reads] and [Writes], so that a race on it is still reported.
package unraced

import "unsafe"

// Reads tells the race detector that the caller reads *p. Its first byte stands
// for all of it.
func Reads[T any](p *T) { read(unsafe.Pointer(p)) }

// ReadsAll tells the race detector that the caller reads the elements of s.
func ReadsAll[T any](s []T) {
	readRange(unsafe.Pointer(unsafe.SliceData(s)), len(s)*int(unsafe.Sizeof(s[0])))
}

// Writes tells the race detector that the caller writes *p.
func Writes[T any](p *T) { write(unsafe.Pointer(p)) }

// AppendInt appends the digits of n, which is not negative. It stands in for
// strconv's, in which the race detector would check every digit.
func AppendInt(out []byte, n int) []byte {
	if n >= 10 {
		out = AppendInt(out, n/10)
	}
	return append(out, '0'+byte(n%10))
}
